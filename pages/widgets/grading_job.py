"""The background job that grades a collection, and its progress."""

from __future__ import annotations

from functools import partial

import streamlit as st

from iqa_core.workspace.collection import Collection
from iqa_core.workspace.jobs import Job
from pages.widgets.chrome import plain
from pages.widgets.services import services

_QUICK_JOB_S = 0.5


def start(collection: Collection) -> Job:
    return services().jobs.start(
        collection.id, partial(collection.grade_waiting, services().grader)
    )


def keep_going(collection: Collection) -> int:
    """Resumes what a restart interrupted. Returns how many files are still waiting."""
    if not collection.waiting(services().model):
        return 0
    job = services().jobs.find(collection.id)
    if job is None or not job.interrupted:
        job = start(collection)
        if not job.progress.done:
            job.wait(_QUICK_JOB_S)
    waiting = collection.waiting(services().model)
    if waiting and job.interrupted:
        plain(
            job.error or f"Stopped, with {waiting:,} files to go.",
            "wg-problem" if job.error else "",
        )
        if st.button("Go on grading"):
            start(collection)
            st.rerun()
    elif waiting:
        _progress(job, job.progress.done)
    return waiting


@st.fragment(run_every=0.3)
def _progress(job: Job, shown: int) -> None:
    progress = job.progress
    # The page redraws less often as it fills, so that drawing never crowds out grading.
    redraw_at = max(shown + 8, 1.25 * shown) if shown else 1
    if not job.running or progress.done >= redraw_at:
        st.rerun()
    words = f"Graded {progress.done:,} of {progress.total:,}"
    if (left_s := progress.time_left_s) is not None:
        words += (
            f", about {left_s:.0f} s left" if left_s < 90 else f", about {left_s / 60:.0f} min left"
        )
    st.progress(min(1.0, progress.done / max(progress.total, 1)), words)
    st.button("Stop", on_click=job.stop)
