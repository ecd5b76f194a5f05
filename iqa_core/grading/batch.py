"""Grading whole files, many at a time."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from iqa_core.grading.assessment import Assessment, Status
from iqa_core.grading.grader import Grader
from iqa_core.images.discover import named_as_image
from iqa_core.images.frame import Frame, Kind, NoImageError, UnreadableImageError
from iqa_core.images.reader import Source, open_image

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MAX_WORKERS = 8  # each holds one decoded frame


def grade_file(
    grader: Grader,
    source: Source,
    *,
    kind: Kind | None = None,
    on_frame: Callable[[Frame], None] = lambda _: None,
) -> list[Assessment]:
    """One assessment a frame. A bad frame of a series costs only itself; a bad file raises."""
    assessments = []
    with open_image(source) as image:
        for index in range(len(image)):
            try:
                frame = image.frame(index, reduced=True)
            except UnreadableImageError as error:
                if len(image) == 1:
                    raise
                assessments.append(unreadable(grader.card.model_id, str(error), frame=index))
            else:
                assessments.append(grader.grade(frame, kind=kind))
                on_frame(frame)
    return assessments


def unreadable(model: str, cause: str, *, frame: int | None = None) -> Assessment:
    return Assessment(status=Status.UNREADABLE, model=model, frame=frame, message=cause)


def passes_over(name: str, error: UnreadableImageError) -> bool:
    """Whether a file is no image and does not claim to be one, like DICOMDIR or a note."""
    return isinstance(error, NoImageError) and not named_as_image(name)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Results in the items' order. Only a few run ahead, so memory does not grow with the batch."""
    workers = min(usable_cores(), _MAX_WORKERS)
    ahead: deque[Future[_Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) >= 4 * workers:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
