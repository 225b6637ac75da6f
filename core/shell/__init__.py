"""Shell commands: verdicts, consequences, processes and the sandbox."""
