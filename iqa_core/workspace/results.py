"""Assessments, kept by a file's content and the model, so that nothing is graded twice."""

from __future__ import annotations

from pathlib import Path

import msgspec

from iqa_core.files import image_sha256
from iqa_core.grading.assessment import Assessment
from iqa_core.grading.batch import grade_file, passes_over, unreadable
from iqa_core.grading.grader import Grader
from iqa_core.images.frame import Kind, UnreadableImageError
from iqa_core.images.reader import Source
from iqa_core.workspace.store import Store

_DECODER = msgspec.json.Decoder(list[Assessment])


def decode(stored: bytes) -> list[Assessment]:
    return _DECODER.decode(stored)


def assessments_of(
    store: Store, grader: Grader, source: Source, sha256: str, *, kind: Kind | None = None
) -> list[Assessment]:
    """Stored ones if there are any, else new ones, which are stored. Raises UnreadableImageError."""
    key = (sha256, grader.card.model_id, kind or "")
    for row in store.read(
        "SELECT assessments FROM results WHERE sha256 = ? AND model = ? AND kind = ?", *key
    ):
        return decode(row[0])
    assessments = grade_file(grader, source, kind=kind)
    store.write(
        "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", *key, msgspec.json.encode(assessments)
    )
    return assessments


def assess_path(
    store: Store, grader: Grader, path: Path, *, kind: Kind | None = None, asked_for: bool = False
) -> list[Assessment]:
    """Never raises for a bad file. One that is passed over gives no assessment."""
    try:
        return assessments_of(store, grader, path, image_sha256(path), kind=kind)
    except UnreadableImageError as error:
        skip = passes_over(path.name, error) and not asked_for
        return [] if skip else [unreadable(grader.card.model_id, str(error))]
