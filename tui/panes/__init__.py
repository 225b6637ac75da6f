"""The panes, each drawing a plain model through Textual's Line API."""
