"""Both models on real libraries: python benchmarks/libraries.py DATA_FOLDER [CALIBRATION.png]

Prints the tables of docs/accuracy.md.
"""

import io
import sys
from functools import cache
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import piscan
from piscan.pipeline.scan import scan_library
from piscan.pipeline.settings import Settings
from piscan.reads.source import Source
from piscan.scoring.calls import KNOWN_CLASSES
from piscan.scoring.screen import Screen
from piscan.scoring.signature import signatures
from piscan.scoring.survey import logit
from piscan.sequences import Sequences
from piscan.training import libraries
from piscan.training.libraries import CONTROLS, MIXED, RICH, TRAINING

DATA = Path(sys.argv[1])
HOSTS = [name for name in CONTROLS if name != "fly bantam"]  # one miRNA is no background
SPIKES = (0.01, 0.1, 0.5)
MAX_MIXTURE = 100_000  # reads
BINS = np.linspace(0, 1, 11)


def table(title, header, rows):
    print(f"\n## {title}\n")
    for row in header, ["---"] * len(header), *rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


@cache
def scan(name):
    return libraries.scan(DATA, name)


def in_range(calls):
    return (calls["length"] >= 18) & (calls["length"] <= 40)


def pirna_sized(calls):
    return (calls["reason"] == "model") & (calls["length"] >= 23) & (calls["length"] <= 34)


def share(calls, these, among):
    return f"{calls['count'][these & among].sum() / max(calls['count'][among].sum(), 1):.1%}"


def called(calls, among=in_range):
    return share(calls, calls["call"] == "piRNA", among(calls))


def library_row(name):
    calls = scan(name)
    with patch("piscan.scoring.classifier.built_in_screen", lambda: Screen.build({})):
        unscreened = libraries.scan(DATA, name)
    return [
        name,
        f"{calls['count'][in_range(calls)].sum():,}",
        called(libraries.scan(DATA, name, model="paper")),
        called(calls),
        called(calls, pirna_sized),
        share(calls, np.isin(calls["reason"], KNOWN_CLASSES), in_range(calls)),
        called(unscreened),
        scan_library(libraries.paths(DATA, name), Settings(threads=1)).verdict.status,
    ]


def database_row(path):
    calls = piscan.scan(path, kit="none", counts="none", prior=0.5, threads=1)
    screened = share(calls, np.isin(calls["reason"], KNOWN_CLASSES), in_range(calls))
    return [f"{path.parent.name}/{path.name}", screened, called(calls)]


def mixture(rich, host, spike, rng):
    """Reads of each, drawn without replacement; the calls gain `spiked`, the true piRNA reads."""
    parts = [(scan(rich), pirna_sized, spike), (scan(host), in_range, 1 - spike)]
    size = min(MAX_MIXTURE, *(c["count"][among(c)].sum() / part for c, among, part in parts))
    drawn = []
    for calls, among, part in parts:
        keep = among(calls)
        counts = rng.multivariate_hypergeometric(calls["count"][keep], int(size * part))
        drawn.append(
            dict(zip(calls["sequence"][keep][counts > 0], counts[counts > 0], strict=True))
        )
    fasta = "".join(f">s_x{count}\n{text}\n" for reads in drawn for text, count in reads.items())
    source = Source("mixture", io.BytesIO(fasta.encode()))
    calls = piscan.scan(source, kit="none", counts="header", threads=1)
    return calls | {"spiked": np.array([drawn[0].get(text, 0) for text in calls["sequence"]])}


def mixtures(spike, axes):
    """Recall and precision by source and host. Adds this spike's curve to the plot."""
    rng, figures, binned = np.random.default_rng(0), [], np.zeros((3, len(BINS) - 1))
    for rich, host in product(RICH, HOSTS):
        calls = mixture(rich, host, spike, rng)
        count, spiked, is_pirna = calls["count"], calls["spiked"], calls["call"] == "piRNA"
        found, positives = spiked[is_pirna].sum(), count[is_pirna].sum()
        figures.append([found / spiked.sum(), found / positives if positives else np.nan])
        probability = np.where(calls["reason"] == "model", calls["probability"], -1)
        for total, weights in zip(binned, [count, count * probability, spiked], strict=True):
            total += np.histogram(probability, BINS, weights=weights / count.sum())[0]
    axes.plot(*binned[1:] / binned[0], "o-", label=f"{spike:.0%} piRNA")
    return np.reshape(figures, (len(RICH), len(HOSTS), 2))


def mixture_rows(results):
    def cell(figures):
        means = np.ma.masked_invalid(figures.reshape(-1, 2)).mean(axis=0).tolist()
        return " / ".join("no call" if mean is None else f"{mean:.2f}" for mean in means)

    yield ["**all**", *map(cell, results)]
    for i, name in enumerate(RICH):
        yield [f"from {name}", *(cell(figures[i]) for figures in results)]
    for i, name in enumerate(HOSTS):
        yield [f"into {name}", *(cell(figures[:, i]) for figures in results)]
    yield ["pairs with no call", *(np.isnan(figures[..., 1]).sum() for figures in results)]
    yield ["pairs at 0.85 / 0.8 or better", *((f >= [0.85, 0.8]).all(2).sum() for f in results)]


def score_transfer():
    """How well the score tells rich libraries from controls, beyond length, 1U and 10A."""
    cells, log_odds, is_rich, weights = [], [], [], []
    for name in [*RICH, *HOSTS]:
        calls = scan(name)
        keep = pirna_sized(calls)
        sequences = Sequences.from_strings(calls["sequence"][keep])
        cells += (sequences.lengths * 3 + signatures(sequences)).tolist()
        log_odds += logit(calls["score"][keep]).tolist()
        is_rich += [name in RICH] * len(sequences)
        weights += [1000 / len(sequences)] * len(sequences)
    cell = np.unique(cells, return_inverse=True)[1]
    design = np.column_stack([log_odds, np.eye(cell.max() + 1)[cell]])
    fit = LogisticRegression(C=100, solver="newton-cholesky").fit(design, is_rich, weights)
    beyond = log_odds - (np.bincount(cell, log_odds) / np.bincount(cell))[cell]
    aucs = [roc_auc_score(is_rich, values, sample_weight=weights) for values in (log_odds, beyond)]
    return [f"{value:.2f}" for value in (*aucs, fit.coef_[0, 0])]


def main():
    header = ["library", "18-40 nt reads", "paper", "default", "of unscreened 23-34 nt"]
    header += ["screened", "default, no screen", "verdict"]
    groups = {"piRNA-rich": RICH, "Controls": CONTROLS, "Mixed": MIXED, "Trained on": TRAINING}
    for title, names in groups.items():
        table(title, header, map(library_row, names))
    sets = [DATA.glob(f"labelled/*/{pattern}") for pattern in ("*inst*", "*posi*", "*pirbase*")]
    rows = [database_row(path) for paths in sets for path in sorted(paths)]
    table("Database piRNAs", ["set", "screened", "called at a neutral prior"], rows)
    table("The score alone", ["AUC", "AUC beyond length, 1U and 10A", "weight"], [score_transfer()])

    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="probability given", ylabel="share of reads that are piRNA")
    axes.plot([0, 1], [0, 1], ":", color="0.6")
    results = [mixtures(spike, axes) for spike in SPIKES]
    header = ["recall / precision", *(f"{spike:.0%}" for spike in SPIKES)]
    table(f"Mixtures: means over {len(RICH) * len(HOSTS)} pairs", header, mixture_rows(results))
    if len(sys.argv) > 2:
        axes.legend()
        figure.savefig(sys.argv[2], dpi=110)


if __name__ == "__main__":
    main()
