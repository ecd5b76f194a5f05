"""Picks the best frames of each eye in each phase. Frames compete only within their slot."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from iqa_core.grading.advice import Policy, advise, merit
from iqa_core.images.frame import Eye
from iqa_core.rubric import POSTERIOR_POLE
from iqa_core.session.placing import PlacedFrame
from iqa_core.session.shots import Phase

_ALWAYS_EXPECTED = (Phase.EARLY, Phase.MID, Phase.LATE)
_SPREAD_PICKS = 3
_SAME_VIEW = 0.12  # foveae closer than this, in half-widths, show the same retina
_SAME_MOMENT = 0.25  # of the time since injection: the dye changes ever more slowly
_GRADES_PER_NEW_VIEW = 4.0
_CLEAR_LEAD = 0.15


@dataclass(frozen=True)
class Pick:
    frame: PlacedFrame
    reason: str


@dataclass(frozen=True, kw_only=True)
class Slot:
    eye: Eye
    phase: Phase | None
    """None holds the frames whose phase is unknown."""
    frames: tuple[PlacedFrame, ...]
    """In the order taken."""
    picks: tuple[Pick, ...]
    runners_up: tuple[PlacedFrame, ...]
    why_empty: str = ""

    @property
    def title(self) -> str:
        return self.phase.capitalize() if self.phase else "Phase unknown"


def slots_of(
    frames: Sequence[PlacedFrame], *, count: int, policy: Policy, chosen: Sequence[str] = ()
) -> list[Slot]:
    slots = []
    phased = any(frame.phase not in (None, Phase.PRE_DYE) for frame in frames)
    for eye in Eye if frames else ():
        for phase in (Phase.TRANSIT, *_ALWAYS_EXPECTED, None):
            taken = [frame for frame in frames if frame.eye is eye and frame.phase is phase]
            expected = phase in _ALWAYS_EXPECTED if phased else phase is None
            if not taken and not expected:
                continue
            usable = [frame for frame in taken if not frame.left_out]
            ranked = sorted(usable, key=lambda frame: _rank(frame, policy, chosen), reverse=True)
            picks = tuple(
                _in_phase(ranked, count, chosen)
                if phase
                else _spread(usable, ranked, count, chosen)
            )
            picked = {pick.frame.key for pick in picks}
            slots.append(
                Slot(
                    eye=eye,
                    phase=phase,
                    frames=tuple(taken),
                    picks=picks,
                    runners_up=tuple(f for f in ranked if f.shot.gradable and f.key not in picked)[
                        :2
                    ],
                    why_empty="" if picks else _why_empty(frames, taken, eye, phase),
                )
            )
    return slots


def _rank(frame: PlacedFrame, policy: Policy, chosen: Sequence[str]) -> tuple[float, ...]:
    assessment = frame.shot.assessment
    recency = len(chosen) - chosen.index(frame.key) if frame.key in chosen else 0
    # The class takes in centring, which does not count where steered views are wanted.
    grade = 0 if policy.steered_wanted or assessment.summary is None else assessment.summary.rank
    return recency, frame.shot.gradable, grade, merit(assessment, policy)


def _in_phase(ranked: list[PlacedFrame], count: int, chosen: Sequence[str]) -> Iterator[Pick]:
    if not ranked:
        return
    yield Pick(ranked[0], _reason(ranked, chosen))
    picked = ranked[:1]
    while len(picked) < count:
        left = [frame for frame in ranked if frame not in picked]
        fresh = [
            f
            for f in left
            if f.shot.gradable and not any(_near_copies(f, other) for other in picked)
        ]
        if left and left[0].key in chosen:
            frame, reason = left[0], "Your choice."
        elif fresh:
            frame = max(fresh, key=lambda f: _worth_beside(f, picked))
            new_view = _view_distance(frame, picked) >= _SAME_VIEW
            measured = frame.shot.assessment.measurements
            view = (
                f"A steered view, gaze {measured.gaze},"
                if measured and measured.gaze
                else "Another view"
            )
            reason = (
                f"{view} that shows retina the first does not."
                if new_view
                else "The best frame of another moment in this phase."
            )
        else:
            return
        picked.append(frame)
        yield Pick(frame, reason)


def _spread(
    in_order: list[PlacedFrame], ranked: list[PlacedFrame], count: int, chosen: Sequence[str]
) -> Iterator[Pick]:
    """With no times there are no phases: the best of each part of the sequence stands in."""
    worthy = [frame for frame in in_order if frame.shot.gradable or frame.key in chosen]
    if not worthy:
        yield from (Pick(frame, _reason(ranked, chosen)) for frame in ranked[:1])
        return
    place = {frame.key: index for index, frame in enumerate(ranked)}
    parts = np.array_split(np.arange(len(worthy)), min(max(count, _SPREAD_PICKS), len(worthy)))
    for number, part in enumerate(parts, 1):
        best = min((worthy[index] for index in part), key=lambda frame: place[frame.key])
        words = (
            f"No time is known. The best frame in part {number} of {len(parts)} of the sequence."
        )
        yield Pick(best, "Your choice." if best.key in chosen else words)


def _view_distance(frame: PlacedFrame, others: Sequence[PlacedFrame]) -> float:
    def shift(of: PlacedFrame) -> tuple[float, float]:
        measured = of.shot.assessment.measurements
        return (measured and measured.fovea_shift) or (0, 0)

    return min(math.dist(shift(frame), shift(other)) for other in others)


def _near_copies(first: PlacedFrame, second: PlacedFrame) -> bool:
    a, b = first.elapsed_s, second.elapsed_s
    same_moment = a is None or b is None or abs(a - b) <= _SAME_MOMENT * max(a, b)
    return same_moment and _view_distance(first, [second]) < _SAME_VIEW


def _worth_beside(frame: PlacedFrame, picked: Sequence[PlacedFrame]) -> float:
    quality = merit(frame.shot.assessment, Policy(steered_wanted=True))
    return quality + _GRADES_PER_NEW_VIEW * min(_view_distance(frame, picked), 0.4)


def _reason(ranked: list[PlacedFrame], chosen: Sequence[str]) -> str:
    best = ranked[0].shot.assessment
    if ranked[0].key in chosen:
        return "Your choice." + ("" if ranked[0].shot.gradable else " It is ungradable.")
    if not ranked[0].shot.gradable:
        finding = advise(best).text.partition(":")[0]
        return f"No gradable frame. This is the least bad of {len(ranked)}. {finding}."
    visible = int(100 * best.measurements.visible_fraction) if best.measurements else 0
    facts = (
        f"{visible}% of the field visible, pole {best.measured_grades[POSTERIOR_POLE].level} of 4."
    )
    if len(ranked) == 1 or not ranked[1].shot.gradable:
        return f"The only gradable frame of {len(ranked)}: {facts}"
    next_best = ranked[1].shot.assessment.measured_grades
    leads = {s: grade.score - next_best[s].score for s, grade in best.measured_grades.items()}
    scale = max(leads, key=leads.__getitem__)
    margin = (
        f"better {scale.title.lower()} than" if leads[scale] >= _CLEAR_LEAD else "barely ahead of"
    )
    return f"Best of {len(ranked)}, {margin} the next: {facts}"


def _why_empty(
    frames: Sequence[PlacedFrame], taken: list[PlacedFrame], eye: Eye, phase: Phase | None
) -> str:
    if taken:
        return "Every frame was left out."
    unplaced = sum(f.eye in (None, eye) and f.phase in (None, phase) for f in frames)
    if unplaced:
        return f"No frame is known to belong here. The eye or phase of {unplaced} is unknown."
    return "Never taken."
