"""A model's card as Markdown, for the docs and the dashboard alike."""

from __future__ import annotations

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


def _row(figure: Figure) -> str:
    def number(value: float | None) -> str:
        if value is None:
            return "undefined"
        return f"{value:.1%}" if figure.is_share else f"{value:.3f}"

    interval = " to ".join(map(number, figure.interval or ()))
    target = figure.target + {True: ", met", False: ", **missed**", None: ""}[figure.met]
    return f"| {figure.what} | {number(figure.value)} | {interval} | {figure.count} | {target} |"
