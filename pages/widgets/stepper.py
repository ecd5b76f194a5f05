"""Moving through a list, with the open item's key in the URL under `name`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import streamlit as st

from pages.widgets.chrome import plain


def open_image(key: str, name: str = "image") -> None:
    st.query_params[name] = key


def opened_index(keys: Sequence[str], name: str = "image") -> int:
    wanted = st.query_params.get(name, "")
    return keys.index(wanted) if wanted in keys else 0


def back_button(label: str, go_back: Callable[[], None]) -> None:
    st.button(label, shortcut="B", icon=":material/grid_view:", on_click=go_back)


def stepper(
    keys: Sequence[str],
    index: int,
    title: str,
    *,
    name: str = "image",
    place: str = "",
    before: Callable[[], None] | None = None,
) -> None:
    """`place` stands in for "2 of 9" where `keys` are only a part of the list."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if before:
            before()
        for label, shortcut, step in (("Previous", "Left", -1), ("Next", "Right", 1)):
            inside = 0 <= index + step < len(keys)
            target = keys[index + step * inside]
            st.button(
                label,
                shortcut=shortcut,
                disabled=not inside,
                on_click=open_image,
                args=(target, name),
            )
        plain(" · ".join(filter(None, [place or f"{index + 1} of {len(keys)}", title])), "wg-title")
