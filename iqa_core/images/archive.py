"""The files in a zip. Nothing is written by a member's path, so none can land outside a folder."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from iqa_core.images import limits
from iqa_core.images.frame import UnreadableImageError

MAX_MEMBERS = 5000
MAX_UNPACKED_BYTES = 8 * 1024**3
_MAX_NAME_LENGTH = 400


def is_zip(name: str) -> bool:
    """By name, because spreadsheets and other documents are zips inside too."""
    return name.lower().endswith(".zip")


def members(source: Path | bytes) -> Iterator[tuple[str, bytes | UnreadableImageError]]:
    """Each member's name, and its content or why it cannot be had. A bad zip raises at once."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
        raise UnreadableImageError("The zip is truncated or damaged.") from error
    with archive:
        files = [
            m
            for m in archive.infolist()
            if not m.filename.endswith("/") and not m.filename.startswith("__MACOSX/")
        ]
        if len(files) > MAX_MEMBERS:
            raise UnreadableImageError(f"The zip is over the limit of {MAX_MEMBERS:,} files.")
        if sum(member.file_size for member in files) > MAX_UNPACKED_BYTES:
            raise UnreadableImageError(
                f"The zip unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GiB."
            )
        for member in files:
            name = member.filename.replace("\\", "/")
            try:
                yield name[-_MAX_NAME_LENGTH:], _content(archive, member, name)
            except UnreadableImageError as error:
                yield name[-_MAX_NAME_LENGTH:], error


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or name[1:2] == ":":
        raise UnreadableImageError("Its path leads outside the zip.")
    if member.flag_bits & 1:
        raise UnreadableImageError("It is encrypted. Unpack the zip first.")
    # zipfile bounds what it inflates at a time for these two methods alone.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableImageError("It is packed by an unusual method. Unpack the zip first.")
    limits.check_bytes(member.file_size)
    try:
        with archive.open(member) as stream:
            return stream.read(member.file_size)
    except Exception as error:  # zipfile and zlib raise many kinds on bad bytes
        raise UnreadableImageError("It is damaged inside the zip.") from error
