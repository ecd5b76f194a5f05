"""What surrounds every page: its look, the model card, the workspace's contents, and failures."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from pathlib import Path

import streamlit as st

from iqa_core.errors import USER_ERRORS
from iqa_core.grading.assessment import Assessment, Status
from iqa_core.grading.card_text import card_markdown
from iqa_core.workspace import upkeep
from iqa_core.workspace.jobs import log_failure
from pages.widgets.services import services

STATIC = Path(__file__).parent / "static"


def set_up_page() -> None:
    st.set_page_config(
        "Widegrade", str(STATIC / "icon.svg"), layout="wide", initial_sidebar_state=270
    )
    st.logo(str(STATIC / "logo.svg"))
    st.html(STATIC / "page.css")


def plain(text: str, style: str = "") -> None:
    """Shows users' text as it is. Most Streamlit elements would read it as Markdown."""
    st.html(f'<div class="wg-plain {style}">{escape(text)}</div>')


def list_unreadable(named: Sequence[tuple[str, Assessment]]) -> None:
    failed = [f"{name}: {said.message}" for name, said in named if said.status is Status.UNREADABLE]
    if failed:
        with st.expander(f"{len(failed)} could not be read", icon=":material/warning:"):
            plain("\n".join(failed))


def show_failure(error: Exception) -> bool:
    if isinstance(error, USER_ERRORS):
        plain(str(error), "wg-problem")
    else:
        log_failure(error)
        plain(
            "Something went wrong on this page. Nothing stored is lost: reload to try again.",
            "wg-problem",
        )
    return True


@st.dialog("Model card", width="large")
def _model_card() -> None:
    st.markdown(card_markdown(services().grader.card).replace("![", "!\\["))


def model_card_button() -> None:
    if st.button(
        "Model card: not validated by clinicians, no medical device",
        type="tertiary",
        icon=":material/info:",
    ):
        _model_card()


@st.dialog("Workspace")
def _workspace() -> None:
    store = services().store
    held = upkeep.holdings(store)
    st.write(
        f"It holds {held.uploads:,} uploaded files ({held.upload_bytes / 1e6:,.0f} MB), "
        "the grades of "
        f"{held.results:,} files, and every choice and rating made in the dashboard. "
        "It stays on this machine, in:"
    )
    plain(str(store.folder))
    sure = st.checkbox(
        "I want to delete all of it, for every user. Original files are not touched."
    )
    if st.button("Delete everything", disabled=not sure):
        services().jobs.stop_all()
        upkeep.delete_everything(store)
        st.query_params.clear()
        st.rerun()


def workspace_button() -> None:
    if st.button("What is stored", type="tertiary", icon=":material/database:"):
        _workspace()
