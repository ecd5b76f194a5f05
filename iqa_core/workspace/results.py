"""Assessments, kept by a file's content and the model, so that nothing is graded twice."""

from __future__ import annotations

from pathlib import Path

import msgspec

from iqa_core.files import image_sha256
from iqa_core.grading.assessment import Assessment
from iqa_core.grading.batch import grade_file, passes_over, unreadable
from iqa_core.grading.grader import Grader
from iqa_core.images.frame import Kind, UnreadableImageError
from iqa_core.workspace.store import Store

_DECODER = msgspec.json.Decoder(list[Assessment])
_FIND = "SELECT assessments FROM results WHERE sha256 = ? AND model = ? AND kind = ?"


def decode(stored: bytes) -> list[Assessment]:
    return _DECODER.decode(stored)


def assess_file(
    store: Store, grader: Grader, path: Path, *, kind: Kind | None = None
) -> tuple[str, list[Assessment]]:
    """The file's SHA-256 and its assessments, stored or new. Raises UnreadableImageError."""
    sha256 = image_sha256(path)
    key = (sha256, grader.card.model_id, kind or "")
    for row in store.read(_FIND, *key):
        return sha256, decode(row[0])
    assessments = grade_file(grader, path, kind=kind)
    store.write(
        "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", *key, msgspec.json.encode(assessments)
    )
    return sha256, assessments


def assess_or_fail(
    store: Store, grader: Grader, path: Path, *, kind: Kind | None = None, asked_for: bool = False
) -> tuple[str | None, list[Assessment]]:
    """A bad file gives one assessment that names the cause; one that is passed over gives none."""
    try:
        return assess_file(store, grader, path, kind=kind)
    except UnreadableImageError as error:
        skip = passes_over(path.name, error) and not asked_for
        return None, [] if skip else [unreadable(grader.card.model_id, str(error))]
