"""From an export's graded frames to its sessions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from iqa_core.grading.advice import Policy
from iqa_core.images.frame import Eye
from iqa_core.session.grouping import visits_of
from iqa_core.session.picking import Pick, Slot, slots_of
from iqa_core.session.placing import PlacedFrame, place
from iqa_core.session.shots import Corrections, Origin, Phase, Settings, Shot


@dataclass(frozen=True, kw_only=True)
class Session:
    id: str
    patient: str
    study: str
    started_at: datetime | None
    frames: list[PlacedFrame]
    others: list[Shot]
    """Photographs and refused pictures. They are shown apart and never picked."""
    slots: list[Slot]

    @property
    def title(self) -> str:
        when = f"{self.started_at:%Y-%m-%d %H:%M}" if self.started_at else self.study
        return " · ".join(filter(None, [self.patient, when])) or "Unnamed session"

    @property
    def picks(self) -> list[tuple[Slot, Pick]]:
        return [(slot, pick) for slot in self.slots for pick in slot.picks]

    @property
    def injection_origin(self) -> Origin | None:
        return next(
            (frame.injection_origin for frame in self.frames if frame.injection_origin), None
        )

    @property
    def timing(self) -> str:
        """Where the times came from, in words."""
        if self.injection_origin is None:
            return "No time since injection is known, so no phase is assumed."
        clocks = " and ".join(
            sorted({frame.clock_origin for frame in self.frames if frame.clock_origin})
        )
        return f"Frame times from {clocks}; injection time from {self.injection_origin}."

    def first_pick(self, eye: Eye, phase: Phase) -> PlacedFrame | None:
        return next(
            (pick.frame for slot, pick in self.picks if (slot.eye, slot.phase) == (eye, phase)),
            None,
        )

    def slot_of(self, frame: PlacedFrame) -> Slot | None:
        return next(
            (slot for slot in self.slots if (slot.eye, slot.phase) == (frame.eye, frame.phase)),
            None,
        )


def sessions_of(
    shots: Sequence[Shot],
    *,
    settings: Settings = Settings(),
    policy: Policy = Policy(),
    corrections: Corrections | None = None,
) -> list[Session]:
    """Sessions with angiograms come first. Unreadable files belong to none."""
    corrections = corrections or Corrections()
    sessions = []
    for visit in visits_of(shots):
        frames = place(visit, settings, corrections)
        sessions.append(
            Session(
                id=visit.id,
                patient=visit.patient,
                study=visit.study,
                started_at=visit.taken_at(visit.shots[0]),
                frames=frames,
                others=[shot for shot in visit.shots if not shot.is_angiogram],
                slots=slots_of(
                    frames, count=settings.picks_per_slot, policy=policy, chosen=corrections.chosen
                ),
            )
        )
    return sessions
