"""What the user and the project have written for the model: instruction files, custom commands and skills."""

from core.instructions.customs import Custom
from core.instructions.instructions import Instructions

__all__ = ["Custom", "Instructions"]
