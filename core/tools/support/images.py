"""Images as content blocks that the API accepts."""

import base64
import io
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

lazy from PIL import Image, ImageOps
lazy from PIL.Image import Image as Picture

from etabli.core.base import EtabliError, Json

IMAGE_FORMATS = {"PNG", "JPEG", "GIF", "WEBP"}  # what the API takes
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".ico"}
MAX_IMAGE_SIDE = 2000
MAX_IMAGE_BYTES = 3_700_000  # 5 MB once in base64
MAX_IMAGE_PIXELS = 64_000_000
# Decoding takes up to half a GiB. One thread takes the images in turn, and so reuses that memory.
_DECODER = ThreadPoolExecutor(1, "images")


def image_block(data: bytes) -> Json:
    """An image as a content block, converted and scaled down if the API would refuse it as it is."""
    return _DECODER.submit(_block, data).result()


def _block(data: bytes) -> Json:
    warnings.simplefilter("error", Image.DecompressionBombWarning)  # or it is printed over the screen
    try:
        with Image.open(io.BytesIO(data), formats=[*IMAGE_FORMATS, "BMP", "TIFF", "ICO"]) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise EtabliError(
                    f"The image is {image.width}×{image.height}, over {MAX_IMAGE_PIXELS:,} pixels."
                )
            image.load()  # a damaged image would make the API refuse every later request
            kind = image.format or ""
            if kind not in IMAGE_FORMATS or max(image.size) > MAX_IMAGE_SIDE or len(data) > MAX_IMAGE_BYTES:
                kind, data = _reduced(image)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise EtabliError(f"The image is over {MAX_IMAGE_PIXELS:,} pixels.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise EtabliError(
            "This is not an image that can be read: it is damaged, or of another kind."
        ) from error
    source = {
        "type": "base64",
        "media_type": f"image/{kind.lower()}",
        "data": base64.b64encode(data).decode(),
    }
    return {"type": "image", "source": source}


def _reduced(image: Picture) -> tuple[str, bytes]:
    """A format and the bytes in it: PNG if that is small enough."""
    if image.mode not in ("RGB", "RGBA", "L") or "transparency" in image.info:
        # A palette or a see-through colour does not survive scaling.
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((MAX_IMAGE_SIDE, MAX_IMAGE_SIDE))
    smaller = ImageOps.exif_transpose(image).convert("RGBA")
    data = _encoded(smaller, "PNG")
    if len(data) <= MAX_IMAGE_BYTES:
        return "PNG", data
    return "JPEG", _encoded(smaller.convert("RGB"), "JPEG")


def _encoded(image: Picture, kind: str) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind)
    return buffer.getvalue()


def without_damaged_chunks(image: bytes) -> bytes:
    """Browsers pass over a PNG's optional chunk when its checksum is wrong; Pillow refuses the image."""
    if not image.startswith(b"\x89PNG"):
        return image
    # The signature takes 8 bytes. A chunk has 4 each for its length, type and checksum, around its data.
    kept = [image[:8]]
    start = 8
    while chunk := image[start : start + 12 + int.from_bytes(image[start : start + 4])]:
        is_essential = chunk[4:5].isupper()
        if is_essential or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
        start += len(chunk)
    return b"".join(kept)


def merged_text(blocks: list[Json]) -> str | list[Json]:
    """The text between two images as one block, and as a plain string where there is no image."""
    merged: list[Json] = []
    for block in blocks:
        if merged and "text" in block and "text" in merged[-1]:
            merged[-1] = block | {"text": f"{merged[-1]['text']}\n\n{block['text']}"}
        else:
            merged.append(block)
    return merged[0]["text"] if len(merged) == 1 and "text" in merged[0] else merged
