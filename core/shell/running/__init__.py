"""Running commands: their processes, their output, and the shell that the model keeps."""
