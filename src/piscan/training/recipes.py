"""The ways to make a model, by the names that --recipe takes."""

from collections.abc import Callable

from piscan.scoring.model import Model
from piscan.training import default, paper
from piscan.training.labelled import Labelled

# Takes the labelled sequences, a seed and a number of threads. The first two decide the model.
Recipe = Callable[[Labelled, int, int], Model]

RECIPES: dict[str, Recipe] = {"default": default.fit, "paper": paper.fit}
