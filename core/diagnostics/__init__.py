"""The errors that a conversation's edits introduced, from parsers and from language servers."""
