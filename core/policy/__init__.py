"""Whether a call may run: modes, rules, trust and hooks."""
