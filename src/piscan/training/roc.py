"""The paper's Figure 1: ROC curves of each layer's ensemble and members."""

from collections.abc import Sequence
from typing import BinaryIO

from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from piscan.training.evaluation import Predictions

TITLES = ("Layer 1: piRNA or not", "Layer 2: instructs deadenylation or not")


def plot_roc(layers: Sequence[Predictions], file: BinaryIO, image_format: str) -> None:
    figure = Figure(figsize=(5 * len(layers), 5), layout="constrained")
    for index, layer in enumerate(layers):
        axes = figure.add_subplot(1, len(layers), index + 1, title=TITLES[index], aspect=1)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="1 − specificity", ylabel="Sensitivity")
        axes.plot([0, 1], [0, 1], ":", color="0.7")
        for name, probabilities in {"ensemble": layer.ensemble, **layer.members}.items():
            x, y, _ = roc_curve(layer.truth, probabilities)
            (line,) = axes.plot(x, y, linewidth=1, label=f"{name} (AUC {auc(x, y):.3f})")
            if name == "ensemble":
                line.set(color="black", linewidth=2, zorder=3)
        axes.legend(loc="lower right", fontsize="small")
    figure.savefig(file, format=image_format, dpi=150)
