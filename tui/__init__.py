"""The ways in: the command line, print mode and the full-screen app."""
