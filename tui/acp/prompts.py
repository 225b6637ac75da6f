"""A prompt's blocks as one message."""

import base64
import mimetypes
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from etabli.core.base import EtabliError, valid_text
from etabli.core.protocol.operations import Submit

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
_LINES = re.compile(r"L?(\d+)(?:[:-]L?(\d+))?")


def read_prompt(blocks: Sequence[Block], folder: Path) -> Submit:
    """Images and other bytes are saved in `folder`. It blocks."""
    words: list[str] = []
    quoted: list[str] = []
    files: list[Path] = []

    def save(data: str, media_type: str | None) -> None:
        suffix = mimetypes.guess_extension(media_type or "") or ""
        files.append(folder / f"attachment-{len(files) + 1}{suffix}")
        try:
            files[-1].write_bytes(base64.b64decode(data))
        except ValueError:
            raise EtabliError(f"Attachment {len(files)} is not valid base64.") from None

    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ImageContentBlock():
                save(block.data, block.mime_type)
            case schema.ResourceContentBlock():
                words.append(_mention(block.uri))
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                name = unquote(resource.uri).removeprefix("file://")
                words.append(f"[{name}]")
                quoted.append(f"The editor attached {name}:\n<attached>\n{resource.text}\n</attached>")
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
                save(blob.blob, blob.mime_type or mimetypes.guess_type(blob.uri)[0])
            case _:
                raise EtabliError(f"etabli cannot take {block.type} in a prompt.")
    text = ""
    for word in words:
        text += f" {word}" if text[-1:].strip() and word[:1].strip() else word
    return Submit(valid_text(text), tuple(files), valid_text("\n\n".join(quoted)))


def _mention(uri: str) -> str:
    """A link to a file is read as `@path` is: through the draft, and only if the rules allow it."""
    if not uri.startswith("file://"):
        return uri
    parts = urlsplit(uri)
    path = re.sub(r'["\\]', r"\\\g<0>", unquote(parts.path))
    lines = _LINES.fullmatch(parts.fragment)
    return f'@"{path}"' + (f"#L{lines[1]}-L{lines[2] or lines[1]}" if lines else "")
