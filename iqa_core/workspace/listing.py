"""Sorting and filtering a collection's entries, and their table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import StrEnum

from iqa_core import spreadsheet
from iqa_core.grading import table
from iqa_core.grading.advice import Policy, Verdict, advise, merit
from iqa_core.images.discover import natural_order
from iqa_core.rubric import FINAL, GRADES
from iqa_core.workspace.collection import Entry


class Order(StrEnum):
    ADDED = "As added"
    WORST = "Worst first"
    BEST = "Best first"
    NAME = "By name"


def listed(
    entries: Iterable[Entry],
    policy: Policy,
    *,
    order: Order = Order.ADDED,
    scale: str = FINAL.name,
    grades: Sequence[int] = GRADES,
    verdict: Verdict | None = None,
) -> list[Entry]:
    """`grades` and the order refer to `scale`. Entries without a grade come last."""
    any_grade = set(grades) >= set(GRADES)
    kept = [
        entry
        for entry in entries
        if (any_grade or (entry.assessment.results and entry.assessment[scale].level in grades))
        and (verdict is None or advise(entry.assessment, policy).verdict is verdict)
    ]

    def rank(entry: Entry) -> tuple[bool, float, float]:
        if not entry.assessment.results:
            return True, 0, 0
        sign, grade = -1 if order is Order.BEST else 1, entry.assessment[scale]
        if scale == FINAL.name and policy.steered_wanted:
            return False, sign * merit(entry.assessment, policy), 0
        return False, sign * grade.rank, sign * grade.score

    if order is Order.NAME:
        return sorted(kept, key=lambda entry: natural_order(entry.title))
    return kept if order is Order.ADDED else sorted(kept, key=rank)


def grades_csv(entries: Iterable[Entry], policy: Policy) -> bytes:
    rows = (
        table.row_of(entry.file.name, entry.assessment, policy, sha256=entry.file.sha256)
        for entry in entries
    )
    return spreadsheet.csv_bytes(table.COLUMNS, rows)
