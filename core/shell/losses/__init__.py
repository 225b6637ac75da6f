"""What is lost, in files and in git history, if a command runs."""
