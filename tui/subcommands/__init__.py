"""One module for each `etabli NAME`, with a `main(argv) -> int`."""
