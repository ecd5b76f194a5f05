"""Choices that live in the URL, so that a view survives a refresh."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

import streamlit as st

_Option = TypeVar("_Option")


def select(
    label: str,
    name: str,
    options: Mapping[str, _Option],
    *,
    default: str = "",
    clears: tuple[str, ...] = (),
) -> _Option:
    """A selectbox over the options' keys. The URL holds a position, never a user's text."""
    labels = list(options)
    positions = [str(index) for index in range(len(labels))]
    wanted = st.query_params.get(name)
    index = (
        int(wanted) if wanted in positions else labels.index(default) if default in labels else 0
    )
    key = f"{name}/{index}/{hash(tuple(labels))}"

    def changed() -> None:
        st.query_params[name] = str(labels.index(st.session_state[key]))
        forget(*clears)

    return options[st.selectbox(label, labels, index, key=key, on_change=changed)]


def forget(*names: str) -> None:
    for name in names:
        st.query_params.pop(name, None)
