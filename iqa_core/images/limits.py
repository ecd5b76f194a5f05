"""Limits on input, checked before any pixel is decoded."""

from iqa_core.images.frame import NoImageError, UnreadableImageError

MAX_FILE_BYTES = 2 * 1024**3
MAX_FRAME_PIXELS = 80_000_000
MAX_FRAMES = 200
MAX_FILE_PIXELS = 3_200_000_000


def check_bytes(size: int) -> None:
    if size == 0:
        raise NoImageError("The file is empty.")
    if size > MAX_FILE_BYTES:
        raise UnreadableImageError(f"The file is over the limit of {MAX_FILE_BYTES >> 30} GiB.")


def check_pixels(width: int, height: int, frames: int = 1) -> None:
    if min(width, height, frames) < 1:
        raise UnreadableImageError("The file declares a picture with no pixels.")
    if frames > MAX_FRAMES:
        raise UnreadableImageError(f"The file is over the limit of {MAX_FRAMES} frames.")
    if width * height > MAX_FRAME_PIXELS:
        raise UnreadableImageError(
            f"The picture is {width} x {height} pixels, over the limit of "
            f"{MAX_FRAME_PIXELS // 10**6} megapixels."
        )
    if width * height * frames > MAX_FILE_PIXELS:
        raise UnreadableImageError(
            f"The frames together are over the limit of {MAX_FILE_PIXELS // 10**6} megapixels."
        )
