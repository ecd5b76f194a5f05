"""What file names hint of patient, eye and time. No vendor specifies them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePosixPath

from iqa_core.images.frame import Eye

_OPTOS = re.compile(
    r"(?P<id>.*?)-?(?<!\d)\d{8}@\d{6}(?:-(?P<eye>[LR])\d*(?![a-z]))?", re.IGNORECASE
)
_MOMENT = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
    r"[-_ @T]{0,2}(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)(?!\d)"
)
_EYE = re.compile(r"(?<![a-z])(?:(?P<right>od|right)|os|left)(?![a-z])", re.IGNORECASE)
_LETTER_EYE = re.compile(r"(?<![^-_ .])(?P<right>R)?(?(right)|L)\d{0,3}(?![^-_ .])")
_PART_OF_A_VISIT = re.compile(
    r"(?<![a-z])(od|os|right|left|r|l|eye|pre|dye|transit|early|mid|late|phase|fa|ffa|uwfa|colou?r)(?![a-z])",
    re.IGNORECASE,
)
_SEPARATORS = "-_ ."
_LEAST_FILES_OF_A_PATIENT = 3


@dataclass(frozen=True, kw_only=True)
class Hint:
    folder: str
    """Without subfolders that only name an eye or a phase."""
    patient: str = ""
    patient_is_sure: bool = False
    eye: Eye | None = None
    taken_at: datetime | None = None


def hints_of(names: Iterable[str]) -> dict[str, Hint]:
    """What leads a name is a patient only if names share it; otherwise it is a running number."""
    hints = {name: _hint(name) for name in names}
    leads: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for hint in hints.values():
        leads[hint.folder][hint.patient] += 1
    shared = {
        folder: max(counts.values()) >= _LEAST_FILES_OF_A_PATIENT
        for folder, counts in leads.items()
    }
    return {
        name: hint if hint.patient_is_sure or shared[hint.folder] else replace(hint, patient="")
        for name, hint in hints.items()
    }


def _hint(name: str) -> Hint:
    path = PurePosixPath(name.replace("\\", "/"))
    folders = list(path.parent.parts)
    folder_eye = None
    while folders and not _PART_OF_A_VISIT.sub("", folders[-1]).strip(_SEPARATORS):
        folder_eye = _eye(f"{folders.pop()} ") or folder_eye
    stem = path.name.rpartition(".")[0] or path.name
    folder, moment = "/".join(folders), _MOMENT.search(stem)
    taken_at = None
    with suppress(ValueError):
        taken_at = moment and datetime(*map(int, moment.groups()))  # type: ignore[arg-type]
    if optos := _OPTOS.match(stem):
        eye = Eye(optos["eye"].upper()) if optos["eye"] else _eye(stem[optos.end() :])
        return Hint(
            folder=folder,
            patient=optos["id"],
            patient_is_sure=True,
            eye=eye or folder_eye,
            taken_at=taken_at,
        )
    marks = [
        found.start() for found in (moment, _EYE.search(stem), _LETTER_EYE.search(stem)) if found
    ]
    lead = _PART_OF_A_VISIT.sub("", stem[: min(marks, default=0)]).strip(_SEPARATORS)
    return Hint(folder=folder, patient=lead, eye=_eye(stem) or folder_eye, taken_at=taken_at)


def _eye(text: str) -> Eye | None:
    """None where the text names no eye, or both."""
    found = list(_EYE.finditer(text)) or list(_LETTER_EYE.finditer(text))
    eyes = {Eye.RIGHT if match["right"] else Eye.LEFT for match in found}
    return eyes.pop() if len(eyes) == 1 else None
