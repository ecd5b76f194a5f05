"""A collection: files that someone works on together, and the choices made about them.

Its id is unguessable, and whoever holds it may see the collection.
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

from iqa_core.grading.batch import in_parallel, passes_over, unreadable
from iqa_core.grading.grader import Grader
from iqa_core.images.frame import Kind, UnreadableImageError
from iqa_core.progress import Progress
from iqa_core.words import count_of
from iqa_core.workspace import results
from iqa_core.workspace.entry import UPLOADS, Entry, File
from iqa_core.workspace.store import Store, local_time, now

_Value = TypeVar("_Value")
_JOINED = """FROM files LEFT JOIN results {}
    ON results.sha256 = files.sha256 AND results.kind = files.kind AND results.model = ?1
    WHERE collection = ?2"""
WITH_DIGESTS = _JOINED.format("INDEXED BY digests")
_WAITING = f"{WITH_DIGESTS} AND problem IS NULL AND digest IS NULL AND NOT missing"
_GRADED_AT_ONCE = 2000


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
            key: f"{local_time(at)} · {count_of(files, 'file')}"
            + f" · {first}" * bool(named and first)
            for key, at, first, files in store.read(query, purpose, count)
        }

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
        return self.add_file(name, original=original, stamp=stamp, sha256=sha256, problem=problem)

    def read_afresh(self, token: str, stamp: str) -> None:
        self._change(
            token, stamp=stamp, sha256=None, problem=None, passed_over=False, missing=False
        )

    def add_file(self, name: str, **facts: object) -> str:
        """`facts` are columns of the files table. Returns the new file's token."""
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
