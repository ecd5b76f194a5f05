"""Bringing images in: uploads, the server's folder, and the job that grades them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import streamlit as st

from iqa_core.images import discover
from iqa_core.images.archive import is_zip
from iqa_core.workspace import upkeep
from iqa_core.workspace.collection import Collection
from iqa_core.workspace.jobs import Job
from pages.widgets.chrome import model_card_button, plain, workspace_button
from pages.widgets.services import services

Upload = tuple[str, bytes]
_MAX_LISTED = 2000
_QUICK_JOB_S = 0.5


def current(purpose: str) -> Collection | None:
    """This browser's collection. The URL names it, so that it survives a refresh."""
    remembered = f"collection/{purpose}"
    wanted = st.query_params.get("set") or st.session_state.get(remembered, "")
    collection = Collection.find(services().store, purpose, wanted)
    if collection:
        st.session_state[remembered] = collection.id
        if st.query_params.get("set") != collection.id:
            st.query_params["set"] = collection.id
    return collection


def current_or_new(purpose: str) -> Collection:
    collection = current(purpose) or Collection.create(services().store, purpose)
    st.query_params["set"] = collection.id
    return collection


def earlier(purpose: str) -> None:
    """Only on request: a browser shows nothing of another's work unless its user asks."""
    stored = Collection.recent(services().store, purpose)
    if stored and st.toggle(f"Reopen earlier work on this machine ({len(stored)})"):
        key = f"earlier/{purpose}"
        st.selectbox(
            "Earlier work",
            list(stored),
            None,
            stored.__getitem__,
            key=key,
            label_visibility="collapsed",
            on_change=lambda: st.query_params.update(set=st.session_state[key]),
        )


def add_uploads(purpose: str, uploads: Iterable[Upload]) -> None:
    collection = current_or_new(purpose)
    with st.spinner("Reading the files"):
        tokens = [
            token for name, content in uploads for token in collection.add_upload(name, content)
        ]
    _added(collection, tokens)


def _added(collection: Collection, tokens: list[str]) -> None:
    st.session_state[f"just_added/{collection.id}"] = tokens
    _start(collection)
    st.rerun()


def uploaders(purpose: str) -> None:
    # A new key empties the widgets, which would otherwise hold every file in memory.
    generation = st.session_state.setdefault("uploads", 0)
    files = st.file_uploader(
        "Drop images here",
        accept_multiple_files=True,
        key=f"files-{generation}",
        help="JPEG, PNG, TIFF, BMP or DICOM, or a zip of them",
    )
    folder = st.file_uploader(
        "Or a whole folder", accept_multiple_files="directory", key=f"folder-{generation}"
    )
    if files or folder:
        st.session_state["uploads"] += 1
        add_uploads(purpose, ((upload.name, upload.getvalue()) for upload in [*files, *folder]))
    if (root := services().images_root) and st.button(
        "Browse the server", icon=":material/folder_open:", width="stretch"
    ):
        _browser(purpose, root)


@st.dialog("Choose a folder or files", width="medium")
def _browser(purpose: str, root: Path) -> None:
    def go(folder: Path | None) -> None:
        st.session_state["browsing"] = folder or root

    here = discover.inside(root, st.session_state.get("browsing", root))
    try:
        children = discover.children(here, root=root)
    except OSError as error:
        children = []
        plain(f"This folder cannot be listed: {error.strerror}.", "wg-problem")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Up",
            icon=":material/arrow_upward:",
            disabled=here == root,
            on_click=go,
            args=(here.parent,),
        )
        plain(discover.display_name(here.relative_to(root.parent)))
    folders = [child for child in children if child.is_dir()]
    files = [child for child in children if not child.is_dir()]
    name_of: Callable[[Path], str] = lambda path: discover.display_name(path.name)  # noqa: E731
    key = f"subfolder/{discover.display_name(here)}"
    if folders:
        st.selectbox(
            f"Open one of {len(folders):,} subfolders",
            folders,
            None,
            name_of,
            key=key,
            on_change=lambda: go(st.session_state[key]),
        )
    chosen = (
        st.multiselect(
            f"Take only some of its {len(files):,} files",
            files[:_MAX_LISTED],
            format_func=name_of,
            placeholder="All of them",
        )
        if files
        else []
    )
    if st.button(
        "Add the chosen files" if chosen else "Add this folder and its subfolders", type="primary"
    ):
        collection = current_or_new(purpose)
        paths = list(discover.walk(chosen or [here], root=root))
        tokens = collection.add_originals([p for p in paths if not is_zip(p.name)], root=root)
        for path in (p for p in paths if is_zip(p.name)):
            tokens += collection.add_zip(discover.display_name(path.relative_to(root)), path)
        _added(collection, tokens)


def _start(collection: Collection) -> Job:
    return services().jobs.start(
        collection.id, partial(collection.grade_waiting, services().grader)
    )


def grade_in_background(collection: Collection) -> int:
    """Keeps grading going, and shows its progress. Returns how many files are still waiting."""
    if not collection.waiting(services().model):
        return 0
    job = services().jobs.find(collection.id)
    if job is None or not job.interrupted:
        job = _start(collection)
        if not job.progress.done:
            job.wait(_QUICK_JOB_S)
    waiting = collection.waiting(services().model)
    if waiting and job.interrupted:
        plain(
            job.error or f"Stopped, with {waiting:,} files to go.",
            "wg-problem" if job.error else "",
        )
        if st.button("Go on grading"):
            _start(collection)
            st.rerun()
    elif waiting:
        _progress(job, job.progress.done)
    return waiting


@st.fragment(run_every=0.4)
def _progress(job: Job, shown: int) -> None:
    progress = job.progress
    # The page redraws less often as it fills, so that drawing never crowds out grading.
    if (
        not job.running
        or progress.done >= max(shown + 8, 1.25 * shown)
        or (progress.done and not shown)
    ):
        st.rerun()
    left = progress.time_left_s
    remaining = (
        ""
        if left is None
        else f", about {left:.0f} s left"
        if left < 90
        else f", about {left / 60:.0f} min left"
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(
            min(1.0, progress.done / max(progress.total, 1)),
            f"Graded {progress.done:,} of {progress.total:,}{remaining}",
        )
        st.button("Stop", on_click=job.stop)


def welcome(
    purpose: str,
    title: str,
    words: str,
    label: str,
    examples: Callable[[], Iterator[Upload]],
    *,
    reopens: bool = False,
) -> None:
    with st.container(key="welcome"):
        st.title(title, anchor=False)
        st.write(f"{words} Nothing leaves this machine.")
        uploaders(purpose)
        if st.button(label, icon=":material/draw:", width="stretch"):
            add_uploads(purpose, examples())
        if reopens:
            earlier(purpose)
        with st.container(horizontal=True, gap="medium"):
            model_card_button()
            workspace_button()


def clear_button(collection: Collection, label: str, contents: str) -> None:
    with st.popover(label, icon=":material/delete:", width="stretch"):
        st.write(f"This deletes {contents}. Your original files are not touched.")
        if st.button("Delete", type="primary"):
            if job := services().jobs.find(collection.id):
                job.stop()
                job.wait()
            upkeep.delete_collection(collection)
            st.query_params.clear()
            st.rerun()
    workspace_button()


def leave_buttons(collection: Collection, purpose: str, noun: str, contents: str) -> None:
    """Put aside, a collection stays stored and `earlier` offers it again."""
    if st.button(f"Open another {noun}", icon=":material/add:", width="stretch"):
        st.session_state.pop(f"collection/{purpose}", None)
        st.query_params.clear()
        st.rerun()
    clear_button(collection, f"Delete this {noun}", contents)
