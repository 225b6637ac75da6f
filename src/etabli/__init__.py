"""The one name that the wheel installs. In a clone, `core` and `tui` are links to the top-level folders."""
