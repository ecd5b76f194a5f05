"""The picks of a DICOM study as a Key Object Selection document."""

from __future__ import annotations

import io
from importlib.metadata import version

import highdicom
import pydicom
from pydicom.sr.coding import Code

from iqa_core.session.assembly import Session

# Not "Rejected for Quality Reasons", which tells an archive to hide images, nor "Best In Set",
# which needs a modifier that highdicom does not write.
_OF_INTEREST = Code("113000", "DCM", "Of Interest")
_NEEDED_TO_REFER = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)


def key_object_note(session: Session) -> bytes | None:
    """None where no pick has the UIDs by which a document refers to an image."""
    shots = [
        (slot, pick.frame.shot) for slot, pick in session.picks if pick.frame.shot.header.study
    ]
    headers = {
        shot.source: pydicom.dcmread(shot.source, stop_before_pixels=True, force=True)
        for _, shot in shots
    }
    images = {h.SOPInstanceUID: h for h in headers.values() if all(map(h.get, _NEEDED_TO_REFER))}
    if not images:
        return None
    for image in images.values():
        for keyword in _MAY_BE_EMPTY:
            setattr(image, keyword, image.get(keyword, ""))
    # A reference is to a whole instance, so the text says which frame is meant.
    lines = [
        f"{slot.eye.words}, {slot.title.lower()}: frame {(shot.assessment.frame or 0) + 1} of "
        f"{headers[shot.source].get('SOPInstanceUID')}{'' if shot.gradable else ' (ungradable)'}"
        for slot, shot in shots
    ]
    evidence = list(images.values())
    document = highdicom.ko.KeyObjectSelectionDocument(
        evidence=evidence,
        content=highdicom.ko.KeyObjectSelection(
            _OF_INTEREST, evidence, description="; ".join(lines)
        ),
        series_instance_uid=highdicom.UID(),
        series_number=990,
        sop_instance_uid=highdicom.UID(),
        instance_number=1,
        manufacturer="Widegrade",
        software_versions=version("widegrade"),
        specific_character_set="ISO_IR 192",
    )
    stream = io.BytesIO()
    document.save_as(stream, enforce_file_format=True)
    return stream.getvalue()
