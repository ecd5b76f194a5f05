"""A collection: files that someone works on together, and the choices made about them.

Its id, and each file's token, are unguessable. Whoever holds one may see what it names.
"""

from __future__ import annotations

import os
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from iqa_core.files import image_sha256, replacing
from iqa_core.grading.assessment import Assessment
from iqa_core.grading.batch import in_parallel, passes_over, unreadable
from iqa_core.grading.grader import Grader
from iqa_core.images import archive
from iqa_core.images.discover import display_name, stamp_of
from iqa_core.images.frame import Kind, UnreadableImageError
from iqa_core.progress import Progress
from iqa_core.workspace import results
from iqa_core.workspace.store import Store, local_time, now

_Value = TypeVar("_Value")
UPLOADS = "uploads"
_JOINED = """FROM files LEFT JOIN results {}
    ON results.sha256 = files.sha256 AND results.kind = files.kind AND results.model = ?1
    WHERE collection = ?2"""
WITH_DIGESTS = _JOINED.format("INDEXED BY digests")
_WAITING = f"{WITH_DIGESTS} AND problem IS NULL AND digest IS NULL AND NOT missing"
_GRADED_AT_ONCE = 2000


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
    def create(cls, store: Store, purpose: str, folder: Path | None = None) -> Collection:
        collection = cls(store, secrets.token_urlsafe(16))
        values = (collection.id, purpose, now(), folder and os.fsencode(folder))
        store.write("INSERT INTO collections VALUES (?, ?, ?, ?, 0)", *values)
        return collection

    @classmethod
    def of_folder(cls, store: Store, purpose: str, folder: Path) -> Collection:
        """A folder on the server has one collection for each purpose, which everyone shares."""
        with store.transaction():
            known = (c for c, path in cls.with_folders(store, purpose, folder) if path == folder)
            return next(known, None) or cls.create(store, purpose, folder)

    @classmethod
    def with_folders(
        cls, store: Store, purpose: str, root: Path | None
    ) -> list[tuple[Collection, Path]]:
        """Those within `root`, the latest first."""
        query = "SELECT id, folder FROM collections WHERE purpose = ? ORDER BY rowid DESC"
        found = [
            (cls(store, key), Path(os.fsdecode(path))) for key, path in store.read(query, purpose)
        ]
        return [pair for pair in found if root and pair[1].is_relative_to(root)]

    @classmethod
    def find(cls, store: Store, purpose: str, collection_id: str) -> Collection | None:
        query = "SELECT 1 FROM collections WHERE id = ? AND purpose = ?"
        return cls(store, collection_id) if store.read(query, collection_id, purpose) else None

    @staticmethod
    def recent(
        store: Store, purpose: str, count: int = 50, *, named: bool = True
    ) -> dict[str, str]:
        """The latest collections' ids, each with words to know it by."""
        query = """
            SELECT id, created_at, (SELECT min(name) FROM files WHERE collection = id),
                (SELECT count(*) FROM files WHERE collection = id)
            FROM collections WHERE purpose = ? ORDER BY rowid DESC LIMIT ?"""
        return {
            key: f"{local_time(at)} · {files} files" + f" · {first}" * bool(named and first)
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
            copy = self.store.folder / UPLOADS / sha256
            if not copy.exists():
                copy.parent.mkdir(mode=0o700, exist_ok=True)
                with replacing(copy) as temporary:
                    temporary.write_bytes(content)
            same = "SELECT token FROM files WHERE sha256 = ? AND collection = ? AND name = ?"
            for row in self.store.read(same, sha256, self.id, name):
                return str(row["token"])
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
                if token := known.get(os.fsencode(path.absolute())):
                    self.read_afresh(token, stamp_of(path))
                tokens.append(token or self.add_original(name, path, stamp_of(path)))
        return tokens + [
            token for path, name in zips.items() for token in self._add_zip(name, path)
        ]

    def add_original(
        self,
        name: str,
        path: Path,
        stamp: str,
        *,
        sha256: str | None = None,
        problem: str | None = None,
    ) -> str:
        original = os.fsencode(path.absolute())
        return self._add(name, original=original, stamp=stamp, sha256=sha256, problem=problem)

    def read_afresh(self, token: str, stamp: str) -> None:
        self._change(
            token, stamp=stamp, sha256=None, problem=None, passed_over=False, missing=False
        )

    def _add(self, name: str, **facts: object) -> str:
        token = secrets.token_urlsafe(16)
        facts = {"token": token, "collection": self.id, "name": name, "passed_over": False} | facts
        places = ", ".join("?" * len(facts))
        with self.changing() as database:
            database.execute(
                f"INSERT INTO files ({', '.join(facts)}) VALUES ({places})", (*facts.values(),)
            )
        return token

    def _change(self, token: str, **facts: object) -> None:
        columns = ", ".join(f"{column} = ?" for column in facts)
        with self.changing() as database:
            database.execute(
                f"UPDATE files SET {columns} WHERE token = ? AND collection = ?",
                (*facts.values(), token, self.id),
            )

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that changes its files or their results."""
        with self.store.transaction() as database:
            database.execute(
                "UPDATE collections SET revision = revision + 1 WHERE id = ?", (self.id,)
            )
            yield database

    def revision(self) -> int:
        rows = self.store.read("SELECT revision FROM collections WHERE id = ?", self.id)
        return int(rows[0][0]) if rows else -1

    def twin_of(self, file: File) -> str:
        """The name under which a missing file's content is still here, if it is."""
        query = """SELECT name FROM files INDEXED BY files_by_content
            WHERE sha256 = ? AND collection = ? AND token != ? AND NOT missing"""
        return next(
            (row[0] for row in self.store.read(query, file.sha256, self.id, file.token)), ""
        )

    def whereabouts(self, file: File) -> str:
        if file.path.parent == self.store.folder / UPLOADS:
            return "The uploaded copy has been deleted. Upload it again to see it."
        twin = self.twin_of(file)
        return (
            f"The original has moved to {twin}."
            if twin
            else "The original has been moved or deleted."
        )

    def passed_over(self) -> int:
        query = "SELECT count(*) FROM files WHERE collection = ? AND passed_over"
        return int(self.store.read(query, self.id)[0][0])

    def waiting(self, model: str) -> int:
        return int(self.store.read(f"SELECT count(*) {_WAITING}", model, self.id)[0][0])

    def entries(self, model: str, numbers: Sequence[int] | None = None) -> list[Entry]:
        """What is finished, in the order added; of the files with these numbers, if given."""
        only = "" if numbers is None else f"AND number IN ({', '.join(f'{n:d}' for n in numbers)})"
        query = f"""SELECT files.*, assessments {_JOINED.format("")} {only}
            AND NOT passed_over ORDER BY number"""
        entries = []
        for row in self.store.read(query, model, self.id):
            if row["problem"]:
                entries.append(Entry(File.of(self.store, row), unreadable(model, row["problem"])))
            elif row["assessments"]:
                file, assessments = File.of(self.store, row), results.decode(row["assessments"])
                entries += [Entry(file, assessment, len(assessments)) for assessment in assessments]
        return entries

    def overrule_kind(self, token: str, kind: Kind | None) -> None:
        self._change(token, kind=kind or "")

    def grade_waiting(self, grader: Grader, progress: Progress) -> None:
        """Each result is stored as it finishes, so after any interruption this just runs again."""
        model = grader.card.model_id
        progress.begin("Grading", self.waiting(model))
        query = f"SELECT files.* {_WAITING} ORDER BY number LIMIT {_GRADED_AT_ONCE}"

        def grade(row: sqlite3.Row) -> None:
            progress.give_way()
            self._grade(grader, File.of(self.store, row))

        while rows := self.store.read(query, model, self.id):
            progress.expect(self.waiting(model))
            for _ in in_parallel(grade, rows):
                progress.advance()

    def _grade(self, grader: Grader, file: File) -> None:
        try:
            sha256, _ = results.assess_file(
                self.store, grader, file.path, kind=file.overruled_kind, thumbnails=True
            )
        except UnreadableImageError as error:
            self._change(file.token, problem=str(error), passed_over=passes_over(file.name, error))
        else:
            self._change(file.token, sha256=sha256)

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
