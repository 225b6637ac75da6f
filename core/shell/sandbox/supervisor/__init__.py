"""The process that stands between etabli and one command on Linux: it mounts the draft and runs the command.

It starts with every such command, so it is imported on its own (`python -I -S`), imports nothing of etabli,
and prefers the standard library's C modules to their slower wrappers. Nothing here may be imported lazily:
once the draft is mounted, an import could load the draft's code outside the sandbox.
"""
