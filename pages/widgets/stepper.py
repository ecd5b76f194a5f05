"""Moving through a list of images, with the open one named in the URL."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import streamlit as st

from iqa_core.workspace.collection import Entry
from pages.widgets.chrome import plain


def open_image(key: str) -> None:
    st.query_params["image"] = key


def opened_index(entries: Sequence[Entry]) -> int:
    wanted = st.query_params.get("image")
    return next((index for index, entry in enumerate(entries) if entry.key == wanted), 0)


def stepper(
    entries: Sequence[Entry],
    index: int,
    title: str | None = None,
    *,
    before: Callable[[], None] | None = None,
) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if before:
            before()
        for label, key, step in (("Previous", "Left", -1), ("Next", "Right", 1)):
            reached = index + step
            inside = 0 <= reached < len(entries)
            target = entries[reached if inside else index].key
            st.button(label, shortcut=key, disabled=not inside, on_click=open_image, args=(target,))
        plain(f"{index + 1} of {len(entries)} · {title or entries[index].title}", "wg-title")
