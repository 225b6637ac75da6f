"""The Anthropic client, the prompt, the append-only history and compaction."""
