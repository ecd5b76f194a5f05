"""What a workspace holds, its settings, and deleting from it. Originals are never touched."""

from __future__ import annotations

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from iqa_core.workspace.collection import UPLOADS, Collection
from iqa_core.workspace.store import SCRATCH_PREFIX, Store

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Holdings:
    uploads: int
    upload_bytes: int
    results: int


def holdings(store: Store) -> Holdings:
    with store.transaction():
        sizes = [copy.stat().st_size for copy in _copies(store)]
        return Holdings(len(sizes), sum(sizes), store.read("SELECT count(*) FROM results")[0][0])


def delete_collection(collection: Collection) -> None:
    """With its uploads and results, unless another collection has them too."""
    with collection.store.transaction() as database:
        database.execute(
            """DELETE FROM results WHERE sha256 IN (
                SELECT sha256 FROM files WHERE collection = :id
                EXCEPT SELECT sha256 FROM files WHERE collection != :id)""",
            {"id": collection.id},
        )
        database.execute("DELETE FROM collections WHERE id = ?", (collection.id,))
    _delete_orphan_copies(collection.store)


def delete_everything(store: Store) -> None:
    with store.transaction() as database:
        database.execute("DELETE FROM collections")
        database.execute("DELETE FROM results")
        for left_by_a_kill in store.folder.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(left_by_a_kill)
    _delete_orphan_copies(store)


def setting(store: Store, key: str, default: _Value) -> _Value:
    rows = store.read("SELECT value FROM settings WHERE key = ?", key)
    return msgspec.json.decode(rows[0][0], type=type(default)) if rows else default


def change_setting(store: Store, key: str, value: object) -> None:
    store.write("INSERT OR REPLACE INTO settings VALUES (?, ?)", key, msgspec.json.encode(value))


def _copies(store: Store) -> list[Path]:
    """Only files that we named: the user may have chosen a folder with things of their own."""
    ours = re.compile(r"[0-9a-f]{64}|\.[0-9a-f]{16}\.part")
    return [path for path in (store.folder / UPLOADS).glob("*") if ours.fullmatch(path.name)]


def _delete_orphan_copies(store: Store) -> None:
    with store.transaction():
        needed = {row[0] for row in store.read("SELECT sha256 FROM files WHERE original IS NULL")}
        for copy in _copies(store):
            if copy.name not in needed:
                copy.unlink()
