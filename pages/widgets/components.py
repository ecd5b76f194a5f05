"""The parts that run in the browser. Users' text reaches them only as data."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any, Literal

import streamlit as st

from iqa_core.grading.overlay import DEFAULT_OPACITY, HEAT_COLOURS
from iqa_core.rubric import ANGIO_GRADE, FINAL, Level, Scale
from iqa_core.workspace.entry import Entry
from pages.widgets.chrome import STATIC
from pages.widgets.server import Maker, image_url, offer_download
from pages.widgets.services import services
from pages.widgets.stepper import open_image

Tile = dict[str, object]
RatingStep = dict[str, Any]
_RATING_KEYS = "1234567890abdefghijkl"  # Streamlit keeps C and R for itself


@cache
def _component(name: str) -> Callable[..., Any]:
    parts = {kind: (STATIC / f"{name}.{kind}").read_text("utf-8") for kind in ("html", "css", "js")}
    return st.components.v2.component(
        f"widegrade_{name}", html=parts["html"], css=parts["css"], js=parts["js"]
    )


def viewer(
    entries: Sequence[Entry],
    *,
    captions: Sequence[str] = (),
    scale: str | None = FINAL.name,
    explained: bool = True,
    upcoming: Sequence[Entry] = (),
    reserve_px: int = 290,
    key: str = "viewer",
) -> None:
    """One picture, or two with linked zoom.

    `scale` is whose Grad-CAM shows at first. Without `explained`, nothing of the model shows.
    `reserve_px` is the window's height that the rest of the page needs.
    """
    panes = [
        _pane(entry, explained) | {"caption": caption}
        for entry, caption in zip(entries, captions or [""] * len(entries), strict=True)
    ]
    card, said = services().card, entries[0].assessment
    own_class = card.design and ANGIO_GRADE.name in card.rubric.names
    mapped = [
        {"name": known.name, "title": known.title}
        for known in card.scales
        if explained and known.name in said.grades and (own_class or known.name != ANGIO_GRADE.name)
    ]
    data = {
        "name": key,
        "model": card.model_id,
        "panes": panes,
        "upcoming": [image_url(entry.key) for entry in upcoming],
        "scales": mapped,
        "scale": scale,
        "opacity": round(100 * DEFAULT_OPACITY),
        "colours": HEAT_COLOURS,
        "reserve": reserve_px,
    }
    _component("viewer")(key=key, data=data)


def _pane(entry: Entry, explained: bool) -> dict[str, object]:
    assessment = entry.assessment
    measured = assessment.measurements if explained else None
    return {
        "url": image_url(entry.key),
        "version": entry.file.overruled_kind or "",
        "title": entry.title,
        "graded": bool(assessment.results),
        "size": assessment.picture_size,
        "box": assessment.measurements and asdict(assessment.measurements.field_box),
        "marks": measured
        and asdict(measured) | {"gaze": measured.gaze, "eye": measured.eye and measured.eye.words},
    }


def tile(
    entry: Entry, label: str, tone: str = "", *, note: str | None = None, picture: bool = True
) -> Tile:
    return {
        "key": entry.key,
        "url": image_url(entry.key) if picture and entry.assessment.picture_size else None,
        "title": entry.title,
        "note": entry.title.rpartition("/")[2] if note is None else note,
        "label": label,
        "tone": tone,
    }


def gallery(
    tiles: Sequence[Tile],
    selected: str | None,
    on_open: Callable[[str], None],
    *,
    key: str,
    layout: Literal["grid", "strip", "board", "takes", "takes short"] = "grid",
) -> None:
    """`on_open` gets a clicked tile's key. A strip is one scrolling row; a board is two wide."""

    def opened() -> None:
        if clicked := st.session_state[key].get("opened"):
            on_open(clicked)

    _component("gallery")(
        key=key,
        data={"tiles": tiles, "selected": selected, "layout": layout},
        on_opened_change=opened,
    )


def download(label: str, file_name: str, make: Maker, *, streams: bool = False) -> None:
    """`make` runs on a click, in another thread, and cannot see the session's state.

    A file that `streams` goes straight to the browser's downloads, whatever its size.
    """
    token = st.session_state.setdefault(f"download-token/{label}", secrets.token_urlsafe(16))
    data = {
        "label": label,
        "name": file_name,
        "url": offer_download(token, make),
        "streams": streams,
    }
    _component("download")(key=f"download/{label}", data=data)


def rating_panel(
    task: str,
    image: str,
    scales: Sequence[Scale],
    given: Mapping[str, Level],
    others: Mapping[str, Mapping[str, Level]],
    on_step: Callable[[RatingStep], str | None],
) -> None:
    """The rubric, worked by keyboard.

    `on_step` stores each key's step, once and in order, and returns the image to open.
    """
    # Held in a dict: a run can be cut off at any use of the session state, and repeat a step.
    last = st.session_state.setdefault("rating-confirmed", {"number": 0})

    def pressed() -> None:
        for step in st.session_state["rating-panel"].get("steps") or ():
            if step["number"] > last["number"]:
                following = on_step(step)
                last["number"] = step["number"]
                if following:
                    open_image(following)

    def described(scale: Scale) -> dict[str, object]:
        levels = list(map(str, scale.levels))
        by_digit = all(len(level) == 1 and level.isdecimal() for level in levels)
        level = given.get(scale.name)
        return {
            "name": scale.name,
            "title": scale.title,
            "levels": levels,
            "keys": levels if by_digit else list(_RATING_KEYS[: len(levels)]),
            "words": scale.wording
            if by_digit and scale.wording
            else [": ".join(dict.fromkeys([str(x), scale.words(x)])) for x in scale.levels],
            "given": scale.levels.index(level) if level in scale.levels else None,
            "others": ", ".join(
                f"{who}: {grades[scale.name]}"
                for who, grades in others.items()
                if scale.name in grades
            ),
        }

    data = {
        "task": task,
        "image": image,
        "scales": list(map(described, scales)),
        "confirmed": last["number"],
    }
    _component("rating")(key="rating-panel", data=data, on_steps_change=pressed)
