"""A collection's file, and one graded frame of it. Whoever holds a file's token may see it."""

from __future__ import annotations

import os
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from iqa_core.files import image_sha256
from iqa_core.grading.assessment import Assessment
from iqa_core.images.frame import Kind, UnreadableImageError
from iqa_core.workspace.store import Store

UPLOADS = "uploads"


@dataclass(frozen=True, kw_only=True)
class File:
    number: int
    token: str
    name: str
    path: Path
    """The original, or the workspace's copy of an upload."""
    sha256: str | None
    overruled_kind: Kind | None
    missing: bool
    """As a library's last scan found."""

    @classmethod
    def of(cls, store: Store, row: sqlite3.Row) -> File:
        original = row["original"]
        return cls(
            number=row["number"],
            missing=bool(row["missing"]),
            token=row["token"],
            name=row["name"],
            path=Path(os.fsdecode(original))
            if original
            else store.folder / UPLOADS / str(row["sha256"]),
            sha256=row["sha256"],
            overruled_kind=Kind(row["kind"]) if row["kind"] else None,
        )

    @classmethod
    def find(cls, store: Store, token: str) -> File | None:
        rows = store.read("SELECT * FROM files WHERE token = ?", token)
        return cls.of(store, rows[0]) if rows else None

    def unchanged_path(self) -> Path:
        """Raises rather than pair a stored grade with other pixels."""
        if not self.path.exists():
            raise UnreadableImageError("The original has been moved or deleted.")
        if self.sha256 not in (None, image_sha256(self.path)):
            raise UnreadableImageError(
                "The original has changed since it was graded. Grade it again."
            )
        return self.path


@dataclass(frozen=True)
class Entry:
    """One frame of a collection, or a file that failed."""

    file: File
    assessment: Assessment
    frames_in_file: int = 1

    @property
    def key(self) -> str:
        return f"{self.file.token}/{self.assessment.frame or 0}"

    @property
    def title(self) -> str:
        if self.frames_in_file == 1:
            return self.file.name
        return f"{self.file.name} · frame {self.assessment.frame}"
