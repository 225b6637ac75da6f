"""What the tools are built on, and is no tool itself."""
