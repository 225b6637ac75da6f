"""Private web pages: their store, their rendering and their server."""
