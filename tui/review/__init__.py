"""What the app's review and plain mode's share: the list of items, the cursor, and their wording."""
