"""One file a tool: its schema, what it intends, how it runs."""
