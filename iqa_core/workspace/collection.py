"""A collection: files that someone works on together, and the choices made about them.

Its id, and each file's token, are unguessable. Whoever holds one may see what it names.
"""

from __future__ import annotations

import os
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from iqa_core.files import image_sha256, replacing
from iqa_core.grading.assessment import Assessment
from iqa_core.grading.batch import in_parallel, passes_over, unreadable
from iqa_core.grading.grader import Grader
from iqa_core.images import archive
from iqa_core.images.discover import display_name
from iqa_core.images.frame import Kind, UnreadableImageError
from iqa_core.workspace import results
from iqa_core.workspace.jobs import Progress
from iqa_core.workspace.store import Store

_Value = TypeVar("_Value")
UPLOADS = "uploads"
_WITH_RESULTS = """
    FROM files LEFT JOIN results
    ON results.sha256 = files.sha256 AND results.kind = files.kind AND results.model = ?
    WHERE collection = ?"""
_READ_AFRESH = "UPDATE files SET sha256 = NULL, problem = NULL, passed_over = 0 WHERE token = ?"
_WAITING = " AND problem IS NULL AND assessments IS NULL"


@dataclass(frozen=True, kw_only=True)
class File:
    token: str
    name: str
    path: Path
    """The original, or the workspace's copy of an upload."""
    sha256: str | None
    overruled_kind: Kind | None

    @classmethod
    def of(cls, store: Store, row: sqlite3.Row) -> File:
        original = row["original"]
        return cls(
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
                "The original has changed since it was graded. Add it again."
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


@dataclass(frozen=True)
class Collection:
    store: Store
    id: str

    @classmethod
    def create(cls, store: Store, purpose: str) -> Collection:
        collection = cls(store, secrets.token_urlsafe(16))
        now = datetime.now(UTC).isoformat(timespec="seconds")
        store.write("INSERT INTO collections VALUES (?, ?, ?)", collection.id, purpose, now)
        return collection

    @classmethod
    def find(cls, store: Store, purpose: str, collection_id: str) -> Collection | None:
        query = "SELECT 1 FROM collections WHERE id = ? AND purpose = ?"
        return cls(store, collection_id) if store.read(query, collection_id, purpose) else None

    @staticmethod
    def recent(store: Store, purpose: str, count: int = 50) -> dict[str, str]:
        """The latest collections' ids, each with words to know it by."""
        query = """
            SELECT id, created_at, (SELECT min(name) FROM files WHERE collection = id),
                (SELECT count(*) FROM files WHERE collection = id)
            FROM collections WHERE purpose = ? ORDER BY rowid DESC LIMIT ?"""
        return {
            key: f"{datetime.fromisoformat(at).astimezone():%Y-%m-%d %H:%M} · {files} files "
            f"· {first or ''}"
            for key, at, first, files in store.read(query, purpose, count)
        }

    def add_upload(self, name: str, content: bytes) -> list[str]:
        """Keeps a copy of an image, or of each in a zip. Returns the new files' tokens."""
        return (
            self._add_zip(name, content)
            if archive.is_zip(name)
            else [self._add_copy(name, content)]
        )

    def _add_zip(self, name: str, source: Path | bytes) -> list[str]:
        try:
            return [
                self._add_copy(f"{name}/{inner}", content)
                for inner, content in archive.members(source)
            ]
        except UnreadableImageError as error:
            return [self._add_failure(name, error)]

    def _add_copy(self, name: str, content: bytes | UnreadableImageError) -> str:
        if isinstance(content, UnreadableImageError):
            return self._add_failure(name, content)
        try:
            sha256 = image_sha256(content)
        except UnreadableImageError as error:
            return self._add_failure(name, error)
        # One transaction, or a deletion elsewhere could take the copy for an orphan.
        with self.store.transaction():
            same = "SELECT token FROM files WHERE sha256 = ? AND collection = ? AND name = ?"
            for row in self.store.read(same, sha256, self.id, name):
                return str(row["token"])
            copy = self.store.folder / UPLOADS / sha256
            if not copy.exists():
                copy.parent.mkdir(mode=0o700, exist_ok=True)
                with replacing(copy) as temporary:
                    temporary.write_bytes(content)
            return self._add(name, sha256=sha256)

    def _add_failure(self, name: str, error: UnreadableImageError) -> str:
        return self._add(name, problem=str(error), passed_over=passes_over(name, error))

    def add_originals(self, paths: Sequence[Path], *, root: Path) -> list[str]:
        """Files stay where they are, except those in a zip. One added again is read afresh."""
        names = {path: display_name(path.relative_to(root).as_posix()) for path in paths}
        zips = {path: names.pop(path) for path in paths if archive.is_zip(path.name)}
        tokens = []
        with self.store.transaction() as database:
            query = "SELECT original, token FROM files WHERE collection = ?"
            known = {row["original"]: row["token"] for row in database.execute(query, (self.id,))}
            for path, name in names.items():
                original = os.fsencode(path.absolute())
                if token := known.get(original):
                    database.execute(_READ_AFRESH, (token,))
                tokens.append(token or self._add(name, original=original))
        return tokens + [
            token for path, name in zips.items() for token in self._add_zip(name, path)
        ]

    def _add(
        self,
        name: str,
        *,
        original: bytes | None = None,
        sha256: str | None = None,
        problem: str | None = None,
        passed_over: bool = False,
    ) -> str:
        token = secrets.token_urlsafe(16)
        values = (token, self.id, name, original, sha256, problem, passed_over)
        self.store.write("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, '')", *values)
        return token

    def files(self) -> list[File]:
        query = "SELECT * FROM files WHERE collection = ? AND NOT passed_over ORDER BY rowid"
        return [File.of(self.store, row) for row in self.store.read(query, self.id)]

    def passed_over(self) -> int:
        query = "SELECT count(*) FROM files WHERE collection = ? AND passed_over"
        return int(self.store.read(query, self.id)[0][0])

    def waiting(self, model: str) -> int:
        return int(
            self.store.read(f"SELECT count(*) {_WITH_RESULTS} {_WAITING}", model, self.id)[0][0]
        )

    def entries(self, model: str) -> list[Entry]:
        """What is finished, in the order added."""
        query = (
            f"SELECT files.*, assessments {_WITH_RESULTS} AND NOT passed_over ORDER BY files.rowid"
        )
        entries = []
        for row in self.store.read(query, model, self.id):
            if row["problem"]:
                entries.append(Entry(File.of(self.store, row), unreadable(model, row["problem"])))
            elif row["assessments"]:
                file, assessments = File.of(self.store, row), results.decode(row["assessments"])
                entries += [Entry(file, assessment, len(assessments)) for assessment in assessments]
        return entries

    def overrule_kind(self, token: str, kind: Kind | None) -> None:
        self.store.write(
            "UPDATE files SET kind = ? WHERE token = ? AND collection = ?",
            kind or "",
            token,
            self.id,
        )

    def grade_waiting(self, grader: Grader, progress: Progress) -> None:
        """Each result is stored as it finishes, so after any interruption this just runs again."""
        query = f"SELECT files.* {_WITH_RESULTS} {_WAITING} ORDER BY files.rowid"
        while rows := self.store.read(query, grader.card.model_id, self.id):
            progress.expect(len(rows))
            for _ in in_parallel(lambda row: self._grade(grader, File.of(self.store, row)), rows):
                progress.advance()

    def _grade(self, grader: Grader, file: File) -> None:
        try:
            sha256, _ = results.assess_file(self.store, grader, file.path, kind=file.overruled_kind)
        except UnreadableImageError as error:
            outcome = (str(error), passes_over(file.name, error), file.token)
            self.store.write(
                "UPDATE files SET problem = ?, passed_over = ? WHERE token = ?", *outcome
            )
        else:
            if sha256 != file.sha256:
                self.store.write("UPDATE files SET sha256 = ? WHERE token = ?", sha256, file.token)

    def choice(self, key: str, kind: type[_Value], default: _Value) -> _Value:
        rows = self.store.read(
            "SELECT value FROM choices WHERE collection = ? AND key = ?", self.id, key
        )
        return msgspec.json.decode(rows[0][0], type=kind) if rows else default

    def choose(self, key: str, value: Any) -> None:
        self.store.write(
            "INSERT OR REPLACE INTO choices VALUES (?, ?, ?)",
            self.id,
            key,
            msgspec.json.encode(value),
        )
