"""One review for changes that wait in a draft, have landed or sit on a branch."""
