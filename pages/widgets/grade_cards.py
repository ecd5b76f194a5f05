"""An assessment in words and numbers: the verdict first, then a card for each scale."""

from __future__ import annotations

from html import escape

import streamlit as st

from iqa_core.grading.advice import Policy, Verdict, advise
from iqa_core.grading.assessment import Assessment, Grade, Status
from iqa_core.grading.inputs import Dye
from iqa_core.images.frame import Kind
from iqa_core.rubric import ANGIO_GRADE, FINAL, RUBRIC, Level
from iqa_core.workspace.collection import Collection, Entry

KIND_WORDS = {Kind.COLOUR: "Photograph", Kind.ANGIOGRAM: "Angiogram"}
_TONES = {Verdict.KEEP: "good", Verdict.RETAKE: "bad"}
_UNGRADED = {Status.NOT_UWF: "Not ultra-widefield", Status.UNREADABLE: "Unreadable"}
_DYE_WORDS = {Dye.NONE: "no dye", Dye.FILLING: "dye filling", Dye.FULL: "dye has filled"}
_BAR_HEIGHT_PX = 22


def badge(assessment: Assessment, policy: Policy) -> tuple[str, str]:
    """A gallery tile's label and tone."""
    if assessment.summary is None:
        return "Not UWF" if assessment.status is Status.NOT_UWF else "Unreadable", ""
    verdict = advise(assessment, policy).verdict
    return f"{verdict} · {assessment.summary.level}", _TONES.get(verdict, "")


def verdict_card(assessment: Assessment, policy: Policy) -> None:
    advice = advise(assessment, policy)
    st.html(
        f'<div class="wg-verdict {_TONES.get(advice.verdict, "")}">'
        f"<b>{_UNGRADED.get(assessment.status, advice.verdict)}</b><p>{escape(advice.text)}</p>"
        f'<p class="wg-quiet">{" · ".join(_facts(assessment))}</p></div>'
    )


def grade_cards(assessment: Assessment, *, only: str | None = None) -> None:
    summaries_first = sorted(
        (g for g in assessment.results if only in (None, g.scale)),
        key=lambda g: (g.scale != ANGIO_GRADE.name, g.scale != FINAL.name),
    )
    if summaries_first:
        st.html("".join(map(_card, summaries_first)))


def _facts(assessment: Assessment) -> list[str]:
    if assessment.kind is None or assessment.measurements is None:
        return []
    eye, seen = assessment.eye, assessment.picture_eye
    side = eye.words.lower() if eye else "eye unknown"
    if seen and seen is not eye:
        side += f" by the header, but it looks like a {seen.words.lower()}"
    visible = f"{int(100 * assessment.measurements.visible_fraction)}% visible"
    return [
        KIND_WORDS[assessment.kind],
        side,
        visible,
        *([_DYE_WORDS[assessment.dye]] if assessment.dye else []),
    ]


def kind_control(collection: Collection, entry: Entry) -> None:
    options = {"Kind of picture: as detected": None} | {
        f"Grade it as: {words.lower()}": kind for kind, words in KIND_WORDS.items()
    }
    key = f"kind/{entry.file.token}/{entry.file.overruled_kind}"
    st.selectbox(
        "Kind of picture",
        list(options),
        list(options.values()).index(entry.file.overruled_kind),
        key=key,
        label_visibility="collapsed",
        on_change=lambda: collection.overrule_kind(
            entry.file.token, options[st.session_state[key]]
        ),
    )


def _card(grade: Grade) -> str:
    scale = RUBRIC[grade.scale]
    title = f"<b>{scale.title}</b>"
    number = (
        '<div class="wg-grade" title="Expected score '
        f'{grade.score:.2f}">{grade.level}<small>/4</small></div>'
    )
    if scale is ANGIO_GRADE:
        title, number = f"<b>{scale.title}: {grade.level}</b>", ""
    if grade.close_call is not None:
        title += f'<span class="wg-close">close call: {grade.level} or {grade.close_call}</span>'
    bars = "".join(
        _bar(level, chance, given=level == grade.level)
        for level, chance in zip(grade.levels, grade.probabilities, strict=True)
    )
    return (
        f'<div class="wg-card {"" if number else "worded"}">{number}'
        f"<div>{title}<p>{scale.words(grade.level)}</p></div><div "
        f'class="wg-bars">{bars}</div></div>'
    )


def _bar(level: Level, chance: float, *, given: bool) -> str:
    figure = f"{chance:.0%}" if chance >= 0.05 else ""
    return (
        f'<span class="{"given" if given else ""}" title="{level}: {chance:.0%}">{figure}'
        f'<i style="height:{chance * _BAR_HEIGHT_PX:.0f}px"></i>{str(level)[:4]}</span>'
    )
