"""A model's card as Markdown, for the docs and the dashboard alike."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from iqa_core.grading.model_folder import Figure, ModelCard


def card_markdown(card: ModelCard) -> str:
    parts = [
        f"Model `{card.model_id}`. {card.labels_origin}",
        "## Limits",
        "\n".join(f"- {limit}" for limit in card.limits),
        "## What it learned from",
        "\n".join(f"- {source}" for source in card.data),
        card.training,
    ]
    if card.figures:
        parts += ["## Measured figures", card.figures_method]
    for group, figures in groupby(card.figures, lambda figure: figure.group):
        head = "| What | Result | 95% interval | Count | Target |\n|---|---|---|---|---|"
        parts += [f"### {group}", "\n".join([head, *map(_row, figures)])]
    return "\n\n".join(parts) + "\n"


def comparison(cards: Sequence[ModelCard]) -> list[dict[str, str]]:
    """A row for each figure that is defined, and a column for each model."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for card in cards:
        for figure in card.figures:
            if figure.value is not None:
                what = figure.what.replace("`", "")
                row = rows.setdefault((figure.group, what), {"On": figure.group, "Figure": what})
                interval = " to ".join(f"{end:.2f}" for end in figure.interval or ())
                row[card.model_id] = f"{figure.value:.3f}" + f" ({interval})" * bool(interval)
    return [rows[key] for key in sorted(rows, key=lambda key: key[0], reverse=True)]


def _row(figure: Figure) -> str:
    def number(value: float | None) -> str:
        if value is None:
            return "undefined"
        return f"{value:.1%}" if figure.is_share else f"{value:.3f}"

    interval = " to ".join(map(number, figure.interval or ()))
    target = figure.target + {True: ", met", False: ", **missed**", None: ""}[figure.met]
    return f"| {figure.what} | {number(figure.value)} | {interval} | {figure.count} | {target} |"
