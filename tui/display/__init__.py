"""Text, colours and highlighting. Nothing here knows the app."""
