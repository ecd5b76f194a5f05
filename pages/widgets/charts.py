"""Bars that open the images behind them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from html import escape

import plotly.graph_objects as go
import streamlit as st


def bars(
    title: str, counts: Mapping[str, int], on_click: Callable[[int], None], *, key: str
) -> None:
    """`on_click` gets a bar's position. Plotly reads tags in text, so users' words are escaped."""
    places, values = list(range(len(counts))), list(counts.values())
    figure = go.Figure(
        [
            go.Bar(x=places, y=values, text=[f"{n:,}" for n in values], textposition="outside"),
            # A clear bar of full height over each, so that a small count is as easy to click.
            go.Bar(x=places, y=[1.2 * max(1, *values)] * len(places), opacity=0),
        ]
    )
    figure.update_traces(marker_color="#6aa9f5", hoverinfo="none", cliponaxis=False)
    figure.update_layout(
        title={"text": escape(title, quote=False), "font": {"size": 15}},
        height=235,
        margin={"l": 0, "r": 0, "t": 34, "b": 0},
        barmode="overlay",
        showlegend=False,
        dragmode=False,
        xaxis={"tickvals": places, "ticktext": [escape(label, quote=False) for label in counts]},
        yaxis={"visible": False},
    )

    def clicked() -> None:
        for point in st.session_state[key].selection.points[:1]:
            on_click(int(point["x"]))

    st.plotly_chart(
        figure,
        key=key,
        on_select=clicked,
        selection_mode="points",
        config={"displayModeBar": False},
    )
