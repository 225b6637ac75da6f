"""What the user and the project have written for the model: instruction files, custom commands and skills."""

from etabli.core.instructions.custom_commands import Custom
from etabli.core.instructions.instructions import Instructions

__all__ = ["Custom", "Instructions"]
