"""A model is a folder: weights, exported graphs, and a card that describes and checks them."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from iqa_core.errors import WidegradeError
from iqa_core.grading.inputs import OVERVIEW_SIZE, POLE_SIDE
from iqa_core.images.field import DETAIL_WIDTH
from iqa_core.rubric import RUBRIC, Rubric

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped_model"
CARD = "card.json"
WEIGHTS = "weights.safetensors"
GRAPHS = {"locate": "locate.onnx", "judge": "judge.onnx"}
_MAX_FILE_BYTES = 1 << 30
_MAX_CARD_BYTES = 64 << 20


class ModelFolderError(WidegradeError):
    """A folder is damaged, or holds no Widegrade model."""


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    overview_size: tuple[int, int] = OVERVIEW_SIZE
    pole_side: int = POLE_SIDE
    detail_width: int = DETAIL_WIDTH


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One measured result. `value` is None where it is undefined."""

    group: str
    what: str
    value: float | None
    interval: tuple[float, float] | None = None
    count: str
    target: str = ""
    met: bool | None = None
    is_share: bool = False


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    format_version: int
    name: str
    backbone: str
    rubric: Rubric
    preprocessing: Preprocessing
    data: tuple[str, ...]
    labels_origin: str
    limits: tuple[str, ...]
    training: str
    figures: tuple[Figure, ...] = ()
    figures_method: str = ""
    checksums: dict[str, str]
    trained_on: tuple[str, ...] = ()
    """SHA-256 of each training image, so that agreement figures can leave them out."""

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.checksums, order="sorted")).hexdigest()

    @property
    def model_id(self) -> str:
        return f"{self.name}-{self.checksum[:8]}"


@dataclass(frozen=True)
class _Version:
    format_version: int


class ModelFolder:
    def __init__(self, path: str | Path | None = None) -> None:
        self.path = SHIPPED if path is None else Path(path)
        text = self._read(CARD, _MAX_CARD_BYTES)
        try:
            version = msgspec.json.decode(text, type=_Version).format_version
            if version != FORMAT_VERSION:
                raise ModelFolderError(
                    f"The model has format {version}; this Widegrade reads {FORMAT_VERSION}."
                )
            self.card = msgspec.json.decode(text, type=ModelCard)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ModelFolderError(f"{CARD} is not a Widegrade model card: {error}") from error
        if self.card.preprocessing != Preprocessing() or self.card.rubric.names != RUBRIC.names:
            raise ModelFolderError("The model needs inputs or scales that this Widegrade lacks.")

    def verify(self) -> None:
        for name in (WEIGHTS, *GRAPHS.values()):
            self.verified(name)

    def verified(self, name: str) -> bytes:
        content = self._read(name, _MAX_FILE_BYTES)
        if hashlib.sha256(content).hexdigest() != self.card.checksums.get(name):
            raise ModelFolderError(
                f"The model's {name} is damaged: its checksum is not the card's."
            )
        return content

    def _read(self, name: str, limit: int) -> bytes:
        file = self.path / name
        if not file.is_file():
            raise ModelFolderError(f"{self.path} is not a whole model folder: it has no {name}.")
        if file.stat().st_size > limit:
            raise ModelFolderError(f"The model's {name} is over the limit of {limit >> 20} MiB.")
        return file.read_bytes()


def write_card(folder: Path, card: ModelCard) -> None:
    (folder / CARD).write_bytes(msgspec.json.format(msgspec.json.encode(card), indent=1) + b"\n")
