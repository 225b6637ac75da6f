"""The one road of every tool call: validate, hooks, intent, policy, the user, checkpoint, run, hooks."""
