"""The files as one conversation sees them: the draft, merging and landing."""
