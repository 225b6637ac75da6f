"""The slash commands that only the full-screen app has. `tui/app/commands.py` lists them."""
