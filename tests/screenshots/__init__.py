"""The pictures in `screenshots/`, taken of the real app while a scripted model drives it."""
