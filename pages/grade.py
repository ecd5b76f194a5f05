"""Grade: bring images in, see the verdict, the five grades and what lowered them."""

from __future__ import annotations

from functools import partial

import streamlit as st

from iqa_core.grading.advice import Policy, Verdict
from iqa_core.grading.assessment import Status
from iqa_core.images.examples import example_pictures
from iqa_core.rubric import FINAL, FIVE_SCALES, GRADES
from iqa_core.workspace.collection import Collection, Entry
from iqa_core.workspace.listing import Order, grades_csv, listed
from pages.widgets import chrome, components, intake, stepper
from pages.widgets.grade_cards import KIND_WORDS, badge, grade_cards, verdict_card
from pages.widgets.policy import policy_controls, site_policy
from pages.widgets.services import services

PURPOSE = "grade"
_TILES_AT_ONCE = 120


def welcome() -> None:
    with st.container(key="welcome"):
        st.title("Is this image good enough?")
        st.write(
            "Add ultra-widefield photographs or angiograms. Each gets a verdict, five grades from "
            "0 to 4, and a map of what lowered them. Nothing leaves this machine."
        )
        intake.uploaders(PURPOSE)
        intake.examples_button(PURPOSE, "Try drawn examples (synthetic)", example_pictures)
        with st.container(horizontal=True, gap="medium"):
            chrome.model_card_button()
            chrome.workspace_button()


def filtered(entries: list[Entry], policy: Policy) -> list[Entry]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        order = st.selectbox("Sort", list(Order), width=140)
        scale = st.selectbox(
            "Scale", FIVE_SCALES, FIVE_SCALES.index(FINAL), lambda s: s.title, width=150
        )
        grades = st.pills("Only grades", GRADES, selection_mode="multi")
        verdict = st.pills("Only", [Verdict.KEEP, Verdict.RETAKE, Verdict.NOT_GRADED])
    return listed(
        entries, policy, order=order, scale=scale.name, grades=grades or GRADES, verdict=verdict
    )


def kind_control(collection: Collection, entry: Entry) -> None:
    options = [None, *KIND_WORDS]
    key = f"kind/{entry.file.token}"
    st.selectbox(
        "Kind of picture",
        options,
        options.index(entry.file.overruled_kind),
        lambda kind: (
            f"Grade it as: {KIND_WORDS[kind].lower()}" if kind else "Kind of picture: as detected"
        ),
        key=key,
        placeholder="Kind of picture: as detected",
        label_visibility="collapsed",
        on_change=lambda: collection.overrule_kind(entry.file.token, st.session_state[key]),
    )


def opened_image(collection: Collection, shown: list[Entry], index: int, policy: Policy) -> None:
    entry = shown[index]
    picture, words = st.columns([5, 3])
    with picture:
        stepper.stepper(shown, index)
        if entry.assessment.status is Status.UNREADABLE:
            st.info("There is no picture to show. Export the file again and add it.")
        else:
            upcoming = [
                e for e in shown[max(0, index - 1) : index + 2] if e.assessment.picture_size
            ]
            components.viewer([entry], upcoming=upcoming, reserve_px=290)
    with words:
        verdict_card(entry.assessment, policy)
        grade_cards(entry.assessment)
        if entry.assessment.status is not Status.UNREADABLE:
            kind_control(collection, entry)
        chrome.model_card_button()


def results(collection: Collection) -> None:
    policy = site_policy()
    sidebar_top = st.sidebar.container()
    with st.sidebar:
        waiting = intake.grade_in_background(collection)
    entries = collection.entries(services().model)
    if added := set(st.session_state.get("just_added", ())):
        if first := next((entry for entry in entries if entry.file.token in added), None):
            stepper.open_image(first.key)
        if first or not waiting:
            del st.session_state["just_added"]
    with sidebar_top:
        intake.uploaders(PURPOSE)
    with st.sidebar:
        tally(entries, collection.passed_over(), policy)
        st.download_button(
            "Grades as CSV",
            partial(grades_csv, entries, policy),
            "grades.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
            width="stretch",
            disabled=bool(waiting) and not entries,
        )
        policy_controls()
        intake.clear_button(
            collection,
            "Clear these images",
            "This deletes their uploaded copies and grades. Your original files are not touched.",
        )
        chrome.workspace_button()
    if not entries:
        st.info(
            "Grading the first image."
            if waiting
            else "None of those files is an image. Add JPEG, PNG, TIFF, BMP or DICOM files."
        )
        return
    above, strip = st.container(), st.container()
    shown = filtered(entries, policy)
    if not shown:
        above.info("No image passes the filters below. Clear one to see more.")
        return
    index = stepper.opened_index(shown)
    with above:
        opened_image(collection, shown, index, policy)
    start = max(0, min(index - _TILES_AT_ONCE // 2, len(shown) - _TILES_AT_ONCE))
    tiles = [
        components.tile(e, *badge(e.assessment, policy))
        for e in shown[start : start + _TILES_AT_ONCE]
    ]
    with strip:
        components.gallery(tiles, shown[index].key, stepper.open_image, key="strip", strip=True)


def tally(entries: list[Entry], passed_over: int, policy: Policy) -> None:
    counts = {verdict.lower(): len(listed(entries, policy, verdict=verdict)) for verdict in Verdict}
    counts["other files passed over"] = passed_over
    chrome.plain(
        ", ".join(f"{count:,} {words}" for words, count in counts.items() if count), "wg-quiet"
    )


if found := intake.current(PURPOSE):
    results(found)
else:
    welcome()
