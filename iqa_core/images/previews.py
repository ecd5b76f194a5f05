"""Small and compressed copies of a picture, for showing."""

from __future__ import annotations

import io

from PIL import Image

from iqa_core.images.field import cut_out, find_field_box
from iqa_core.images.frame import Pixels


def field_preview(pixels: Pixels, longest_side: int) -> Pixels:
    """The field box alone: a projected picture's canvas would waste half of a thumbnail."""
    box = find_field_box(pixels)
    aspect = box.aspect(pixels)
    width = longest_side / max(1, aspect)
    return cut_out(pixels, box, (max(1, round(width)), max(1, round(width * aspect))))


def thumbnail_of(pixels: Pixels) -> bytes:
    return jpeg_bytes(field_preview(pixels, 400), quality=80)


def jpeg_bytes(pixels: Pixels, *, quality: int) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=quality, subsampling=0)
    return stream.getvalue()
