"""What each program, subcommand and flag does. `rule.py` explains the vocabulary."""
