"""What panes and dialogs build on: base classes, keys and the terminal driver."""
