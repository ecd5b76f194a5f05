"""Files: writing one whole or not at all, and naming one without a clash."""

from __future__ import annotations

import hashlib
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import cast

from iqa_core.images.frame import UnreadableImageError
from iqa_core.images.reader import Source, format_of, open_bytes


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to. It takes `path`'s place only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def sha256_of(source: Source) -> str:
    with open_bytes(source) as stream:
        return hashlib.file_digest(cast("BufferedReader", stream), "sha256").hexdigest()


def image_sha256(source: Source) -> str:
    """Looks at the first bytes first, so that a video or a backup is not read to its end."""
    with open_bytes(source) as stream:
        format_of(stream)
    return sha256_of(source)


def holds_image(path: Path) -> bool:
    try:
        with open_bytes(path) as stream:
            return bool(format_of(stream))
    except UnreadableImageError:
        return False


def unique_stems(stems: Iterable[str]) -> Iterator[str]:
    """Numbers the repeats, also where a file system ignores letter case, and cuts long names."""
    repeats: Counter[str] = Counter()
    taken: set[str] = set()
    for whole in stems:
        unique = stem = whole.encode(errors="replace")[:180].decode(errors="ignore")
        while unique.casefold() in taken:
            repeats[stem] += 1
            unique = f"{stem}-{repeats[stem] + 1}"
        taken.add(unique.casefold())
        yield unique
