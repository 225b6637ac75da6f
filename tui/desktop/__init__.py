"""The user's clipboard, editor and notifications."""
