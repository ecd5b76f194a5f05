"""Grades a frame with a model."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from iqa_core.errors import WidegradeError
from iqa_core.grading import inputs
from iqa_core.grading.assessment import Assessment, Grade, Status
from iqa_core.grading.inputs import Content, Dye
from iqa_core.grading.measuring import measurements_of
from iqa_core.grading.model_folder import ModelCard, ModelFolder
from iqa_core.grading.runtime import Arrays, Graphs
from iqa_core.images.field import Box, cut_out, find_field_box
from iqa_core.images.frame import Floats, Frame, Kind, Pixels
from iqa_core.images.reader import Source, read_frame
from iqa_core.rubric import ANGIO_GRADE, FIVE_SCALES, Scale

if TYPE_CHECKING:
    from iqa_core.grading.gradcam import Explainer

_LEAST_SIDE = 96
_GREATEST_ASPECT = 2.2
_NOT_UWF = {
    Content.NARROW: "This looks like a conventional, narrow-field retinal image.",
    Content.OTHER: "This does not look like an ultra-widefield retinal image.",
}


class NotUwfError(WidegradeError):
    """A picture has no grades to explain, because it is not ultra-widefield."""


@dataclass(frozen=True, eq=False)
class Reading:
    """An assessment, and the features behind it, from which Grad-CAM needs only the heads."""

    assessment: Assessment
    evidence: Floats | None = None
    regions: Floats | None = None


class Grader:
    """Grades with the shipped model, or the one in `model_folder`. Threads may share it."""

    def __init__(self, model_folder: str | Path | None = None) -> None:
        self._folder = ModelFolder(model_folder)
        self._graphs = Graphs(self._folder)
        self._explainer: Explainer | None = None
        self._explainer_lock = threading.Lock()

    @property
    def card(self) -> ModelCard:
        return self._folder.card

    def grade(
        self, image: Source | Frame, *, frame: int = 0, kind: Kind | str | None = None
    ) -> Assessment:
        """Grades a path or a file's bytes. `kind` overrules the header and the picture."""
        return self.read(image, frame=frame, kind=kind).assessment

    def explain(
        self, image: Source | Frame | Reading, *, frame: int = 0, kind: Kind | str | None = None
    ) -> dict[str, Floats]:
        """For each of the five scales, what lowered it: a map in 0..1 over the whole picture."""
        reading = image if isinstance(image, Reading) else self.read(image, frame=frame, kind=kind)
        measured, size = reading.assessment.measurements, reading.assessment.picture_size
        if measured is None or size is None or reading.evidence is None or reading.regions is None:
            raise NotUwfError(reading.assessment.message)
        return self.load_explainer().maps(
            reading.evidence, reading.regions, measured.field_box, size
        )

    def load_explainer(self) -> Explainer:
        """Imports torch, which takes seconds. A server calls this early, in the background."""
        with self._explainer_lock:
            if self._explainer is None:
                from iqa_core.grading.gradcam import Explainer

                self._explainer = Explainer(self._folder)
            return self._explainer

    def read(
        self, image: Source | Frame, *, frame: int = 0, kind: Kind | str | None = None
    ) -> Reading:
        overruled = None if kind is None else Kind(kind)
        picture = image if isinstance(image, Frame) else read_frame(image, frame, reduced=True)
        if not overruled and (cause := _declared_refusal(picture)):
            return self._refuse(picture, cause)
        box = find_field_box(picture.pixels)
        overview = cut_out(picture.pixels, box, inputs.OVERVIEW_SIZE)
        said = {
            "overview": inputs.encode(overview),
            "aspect": np.array(box.aspect(picture.pixels), np.float32),
        }
        said |= self._graphs.run("locate", said)
        stranger, seen = _recognise(said["content"], overview)
        # A header's kind is believed, but narrow cameras write it too.
        believed = overruled or (picture.header.kind and stranger is Content.OTHER)
        if stranger and not believed:
            return self._refuse(picture, _NOT_UWF[stranger])
        said |= _pole_inputs(picture.pixels, box, said, narrow=stranger is Content.NARROW)
        said |= self._graphs.run("judge", said)
        assessment = self._assess(
            picture, overruled or picture.header.kind or seen, said, overview, box
        )
        return Reading(assessment, said["evidence"], said["regions"])

    def _assess(
        self, picture: Frame, kind: Kind, said: Arrays, overview: Pixels, box: Box
    ) -> Assessment:
        results = list(map(_grade, FIVE_SCALES, said["scales"]))
        dye = None
        if kind is Kind.ANGIOGRAM:
            results.append(_grade(ANGIO_GRADE, said["angio"]))
            dye = list(Dye)[said["dye"].argmax()]
        return Assessment(
            status=Status.GRADED,
            model=self.card.model_id,
            frame=picture.index,
            picture_size=picture.full_size,
            kind=kind,
            header_eye=picture.header.eye,
            results=tuple(results),
            measurements=measurements_of(said, overview, box),
            dye=dye,
        )

    def _refuse(self, picture: Frame, cause: str) -> Reading:
        return Reading(
            Assessment(
                status=Status.NOT_UWF,
                model=self.card.model_id,
                frame=picture.index,
                picture_size=picture.full_size,
                message=cause,
            )
        )


def _declared_refusal(picture: Frame) -> str:
    width, height = picture.full_size
    if picture.header.other_modality:
        return f"The DICOM header declares {picture.header.other_modality}, which is not graded."
    if min(width, height) < _LEAST_SIDE or max(width, height) > _GREATEST_ASPECT * min(
        width, height
    ):
        return f"No ultra-widefield image has this size or shape ({width} x {height} pixels)."
    return ""


def _recognise(content: Floats, overview: Pixels) -> tuple[Content | None, Kind]:
    """What else the picture is, if not ultra-widefield; and its kind if it is taken as one."""
    chances = dict(zip(Content, content, strict=True))
    foreign = sum(chances[other] for other in _NOT_UWF) > 0.5
    # A grey picture is nearly always an angiogram: calling it a photograph takes long odds.
    grey = np.ptp(overview[::8, ::8], axis=2).mean() < 1.5
    photograph = chances[Content.COLOUR] > (20 if grey else 0.05) * chances[Content.ANGIOGRAM]
    return max(
        _NOT_UWF, key=chances.__getitem__
    ) if foreign else None, Kind.COLOUR if photograph else Kind.ANGIOGRAM


def _pole_inputs(pixels: Pixels, box: Box, said: Arrays, *, narrow: bool) -> Arrays:
    aspect = box.aspect(pixels)
    if narrow:
        window = inputs.pole_window((0.5, 0.5), aspect, inputs.NARROW_POLE_SHARE)
    else:
        window = inputs.pole_window(tuple(((said["disc"] + said["fovea"]) / 2).tolist()), aspect)
    return {
        "pole": inputs.encode(cut_out(pixels, box.part(window), (inputs.POLE_SIDE,) * 2)),
        "window": np.array([window.left, window.top, window.right, window.bottom], np.float32),
        "found": np.ones(1, np.float32) if narrow else said["found"],
    }


def _grade(scale: Scale, probabilities: Floats) -> Grade:
    return Grade(
        scale.name, scale.levels, tuple(round(chance, 7) for chance in probabilities.tolist())
    )
