"""The prompt: the editor, its history and its completions."""
