"""A session's picks on one page, the right eye on the left."""

from __future__ import annotations

import io
import math
from functools import cache
from pathlib import Path

import matplotlib
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from iqa_core.images.frame import Eye
from iqa_core.images.previews import field_preview, jpeg_bytes
from iqa_core.images.reader import read_frame
from iqa_core.session.assembly import Session
from iqa_core.session.picking import Pick, Slot
from iqa_core.session.shots import Phase

_MARGIN, _GAP, _CAPTION = 30.0, 10.0, 40.0
_WIDTH, _HEIGHT = A4
Cell = tuple[float, float, float, float]
"""Left, top, width and height, in points."""


@cache
def _font() -> str:
    """PDF's built-in fonts know only Western European letters."""
    pdfmetrics.registerFont(
        TTFont("DejaVu", Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    )
    return "DejaVu"


def summary_pdf(session: Session) -> bytes:
    stream = io.BytesIO()
    page = Canvas(stream, pagesize=A4)
    page.setTitle("Best angiogram frames")
    inner = _WIDTH - 2 * _MARGIN
    _write(
        page,
        [f"Best angiogram frames: {session.title}"],
        (_MARGIN, _HEIGHT - _MARGIN, inner, 16),
        size=12,
    )
    _write(page, [session.timing], (_MARGIN, _HEIGHT - _MARGIN - 18, inner, 12), size=8)
    model = session.frames[0].shot.assessment.model
    footer = (
        f"Picked by {model}, which has not been validated against clinicians and is no "
        "medical device."
    )
    _write(page, [footer], (_MARGIN, _MARGIN, inner, 10), size=7)

    phases = [
        phase for phase in (*Phase, None) if any(slot.phase is phase for slot in session.slots)
    ]
    top, half = _HEIGHT - _MARGIN - 54, (inner - _GAP) / 2
    row_height = min((top - _MARGIN) / len(phases), 700 if phases == [None] else 250)
    for column, eye in enumerate(Eye):
        left = _MARGIN + column * (half + _GAP)
        _write(page, [eye.words], (left, top + 17, half, 14), size=11)
        for slot in (slot for slot in session.slots if slot.eye is eye):
            _draw_slot(
                page, slot, (left, top - phases.index(slot.phase) * row_height, half, row_height)
            )
    page.save()
    return stream.getvalue()


def _draw_slot(page: Canvas, slot: Slot, cell: Cell) -> None:
    left, top, width, height = cell
    if not slot.picks:
        _write(page, [f"{slot.title}: {slot.why_empty}"], cell, size=8)
        return
    count = len(slot.picks)
    across = max(
        range(1, count + 1),
        key=lambda n: min(0.8 * width / n, height / math.ceil(count / n) - _CAPTION),
    )
    each_width, each_height = width / across, height / math.ceil(count / across)
    for index, pick in enumerate(slot.picks):
        row, column = divmod(index, across)
        _draw_pick(
            page,
            slot,
            pick,
            (left + column * each_width, top - row * each_height, each_width - 3, each_height),
        )


def _draw_pick(page: Canvas, slot: Slot, pick: Pick, cell: Cell) -> None:
    left, top, width, height = cell
    frame, assessment = pick.frame, pick.frame.shot.assessment
    pixels = field_preview(
        read_frame(frame.shot.source, assessment.frame or 0, reduced=True).pixels, 960
    )
    picture_height = min(height - _CAPTION, 0.85 * width)
    image = ImageReader(io.BytesIO(jpeg_bytes(pixels, quality=90)))
    page.drawImage(
        image,
        left,
        top - picture_height,
        width,
        picture_height,
        preserveAspectRatio=True,
        anchor="nw",
    )
    heading = [slot.title, frame.clock, str(assessment.summary and assessment.summary.level)]
    if frame.eye_disputed:
        heading.append("LOOKS LIKE THE OTHER EYE")
    name = frame.shot.name.rpartition("/")[2] + (
        f", frame {assessment.frame}" if assessment.frame else ""
    )
    _write(
        page,
        [" · ".join(filter(None, heading)), pick.reason, name],
        (left, top - picture_height - 1, width, _CAPTION - 2),
        size=7,
    )


def _write(page: Canvas, paragraphs: list[str], cell: Cell, *, size: float) -> None:
    left, top, width, height = cell
    page.setFont(_font(), size)
    lines = [line for text in paragraphs for line in simpleSplit(text, _font(), size, width)]
    for number, line in enumerate(lines[: int(height / (1.25 * size))], 1):
        page.drawString(left, top - 1.25 * size * number + 2, line)
