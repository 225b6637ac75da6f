"""From the text of a line to the simple commands in it, with their words expanded."""
