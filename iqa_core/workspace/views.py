"""A stored frame as the pictures that a browser shows. They are made on request, never kept."""

from __future__ import annotations

import io
import threading

import cv2
from cachetools import LRUCache
from PIL import Image

from iqa_core.grading.grader import Grader
from iqa_core.grading.overlay import heat_layer, overlaid
from iqa_core.images.frame import Floats, Pixels
from iqa_core.images.previews import field_preview, jpeg_bytes
from iqa_core.images.reader import read_frame
from iqa_core.workspace.collection import File

THUMBNAIL_WIDTH = 400
Encoded = tuple[bytes, str]
"""A picture's bytes, and their media type."""


class Views:
    def __init__(self, grader: Grader) -> None:
        self._grader = grader
        self._maps: LRUCache[object, dict[str, Floats]] = LRUCache(24)
        self._maps_lock = threading.Lock()
        # A page of thumbnails must not decode dozens of pictures at once.
        self._decoding = threading.Semaphore(3)

    def thumbnail(self, file: File, frame: int) -> Encoded:
        return jpeg_bytes(
            field_preview(self._pixels(file, frame), THUMBNAIL_WIDTH), quality=85
        ), "image/jpeg"

    def screen(self, file: File, frame: int) -> Encoded:
        return jpeg_bytes(self._pixels(file, frame), quality=95), "image/jpeg"

    def full(self, file: File, frame: int) -> Encoded:
        """The file's own pixels, without loss and without its metadata."""
        pixels = cv2.cvtColor(self._pixels(file, frame, reduced=False), cv2.COLOR_RGB2BGR)
        return cv2.imencode(".png", pixels)[1].tobytes(), "image/png"

    def heat(self, file: File, frame: int, scale: str) -> Encoded:
        return _png(heat_layer(self._heat(file, frame)[scale]))

    def overlay(self, file: File, frame: int, scale: str, opacity: float) -> Encoded:
        return _png(
            overlaid(self._pixels(file, frame), self._heat(file, frame)[scale], opacity=opacity)
        )

    def _pixels(self, file: File, frame: int, *, reduced: bool = True) -> Pixels:
        with self._decoding:
            return read_frame(file.unchanged_path(), frame, reduced=reduced).pixels

    def _heat(self, file: File, frame: int) -> dict[str, Floats]:
        """All five maps come of one pass, and are remembered while the user flips between them."""
        key = (file.token, file.sha256, frame, file.overruled_kind)
        with self._maps_lock:
            if key not in self._maps:
                self._maps[key] = self._grader.explain(
                    file.unchanged_path(), frame=frame, kind=file.overruled_kind
                )
            return self._maps[key]


def _png(image: Image.Image) -> Encoded:
    stream = io.BytesIO()
    image.save(stream, "PNG", compress_level=1)
    return stream.getvalue(), "image/png"
