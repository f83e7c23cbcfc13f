"""A model is one or two layers. This is how it is saved, found and loaded."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

import piscan.models
from piscan.archive import Arrays, Header, open_archive, save_archive
from piscan.files import StrPath
from piscan.scoring.linear import LinearLayer
from piscan.scoring.rbf import RbfLayer
from piscan.sequences import Sequences

FORMAT, VERSION = "piscan piRNA model", 1
PRETRAINED_FOLDER = Path(piscan.models.__file__).parent  # type: ignore[attr-defined]
PRETRAINED = {"default": "default.npz", "paper": "paper.npz"}


class Layer(Protocol):
    """An ensemble that gives each sequence a probability of being the positive class."""

    kind: ClassVar[str]

    def probabilities(self, sequences: Sequences) -> np.ndarray: ...

    def member_probabilities(self, sequences: Sequences) -> dict[str, np.ndarray]: ...

    def to_archive(self) -> tuple[Header, Arrays]: ...

    @classmethod
    def from_archive(cls, header: Header, arrays: Arrays) -> "Layer": ...


LAYER_KINDS: dict[str, type[Layer]] = {LinearLayer.kind: LinearLayer, RbfLayer.kind: RbfLayer}


@dataclass(frozen=True)
class Model:
    recipe: str
    first: Layer  # is it a piRNA?
    second: Layer | None = None  # does it instruct deadenylation?
    # The least that a score counts beside a library's own evidence, from 0 to 1.
    # With None the score stands alone: no screen and no prior.
    score_weight: float | None = field(default=None, kw_only=True)

    def scores(self, sequences: Sequences) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """The first layer's probabilities, and a function from a mask to the second layer's."""
        first, second = self.first, self.second
        if (
            isinstance(first, LinearLayer)
            and isinstance(second, LinearLayer)
            and first.fits_beside(second)
        ):
            scores, later = first.probabilities_beside(second, sequences)
            return scores, later.compress

        def score_later(mask: np.ndarray) -> np.ndarray:
            return second.probabilities(sequences.take(mask)) if second else np.array(np.nan)

        return first.probabilities(sequences), score_later


def save_model(model: Model, path: StrPath) -> None:
    layers = []
    arrays: Arrays = {}
    for number, layer in enumerate(filter(None, [model.first, model.second]), 1):
        header, own = layer.to_archive()
        layers.append({"kind": layer.kind, **header})
        arrays |= {f"layer{number}/{name}": array for name, array in own.items()}
    header = {"recipe": model.recipe, "score_weight": model.score_weight, "layers": layers}
    save_archive(path, FORMAT, VERSION, header, arrays)


def model_path(name_or_path: StrPath) -> Path:
    name = os.fspath(name_or_path)
    return PRETRAINED_FOLDER / PRETRAINED[name] if name in PRETRAINED else Path(name)


def load_model(name_or_path: StrPath) -> Model:
    with open_archive(model_path(name_or_path), FORMAT, VERSION) as (header, arrays):
        layers = []
        for number, entry in enumerate(header["layers"], 1):
            own = {name.removeprefix(f"layer{number}/"): array for name, array in arrays.items()}
            layers.append(LAYER_KINDS[entry["kind"]].from_archive(entry, own))
        weight = header.get("score_weight")
        if weight is not None and not 0 <= weight <= 1:
            raise ValueError("its score weight is out of range")
        return Model(header["recipe"], *layers, score_weight=weight)
