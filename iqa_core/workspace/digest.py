"""The little of an assessment that a library is filtered by, stored beside it to be read fast."""

from __future__ import annotations

import msgspec

from iqa_core.grading.advice import Cause, Policy, Verdict, advise
from iqa_core.grading.assessment import Assessment, Status
from iqa_core.images.frame import Eye, Kind
from iqa_core.rubric import ANGIO_NEEDS, FINAL_NEEDS

_POLICIES = [
    Policy(keep_final=final, keep_angio=angio, steered_wanted=steered)
    for steered in (False, True)
    for final, angio in zip(FINAL_NEEDS, ANGIO_NEEDS, strict=True)
]


class Digest(msgspec.Struct, array_like=True, frozen=True):
    status: Status
    kind: Kind | None = None
    eye: Eye | None = None
    ranks: dict[str, int] = {}
    outcomes: tuple[tuple[Verdict, Cause | None], ...] = ()
    """One for each policy, so that a change of policy reads no assessment."""

    @classmethod
    def of(cls, assessment: Assessment) -> Digest:
        advices = (advise(assessment, policy) for policy in _POLICIES)
        return cls(
            assessment.status,
            assessment.kind,
            assessment.eye,
            {grade.scale: grade.rank for grade in assessment.results},
            tuple((advice.verdict, advice.cause) for advice in advices),
        )

    def outcome(self, policy: Policy) -> tuple[Verdict, Cause | None]:
        threshold = "keep_angio" if self.kind is Kind.ANGIOGRAM else "keep_final"
        for known, outcome in zip(_POLICIES, self.outcomes, strict=False):
            alike = getattr(known, threshold) == getattr(policy, threshold)
            if alike and known.steered_wanted == policy.steered_wanted:
                return outcome
        return Verdict.NOT_GRADED, None
