"""A small simulated experiment to try the commands on."""

from pathlib import Path

import numpy as np

from piscan.sheets import write_sheet

GENES = 2000
HOURS = (0, 6, 12, 18, 24, 36, 48, 72)
CONDITIONS = ("treatment", "control")
REPLICATES = 3
LABELLED = 200
DISPERSION = 0.03


def simulate_counts(genes: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Counts by gene, condition, time and replicate, and each gene's true label."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, genes, p=[0.78, 0.12, 0.10])
    in_both = (labels == 0) & (rng.random(genes) < 0.25)
    responds = np.column_stack([(labels == 1) | in_both, (labels == 2) | in_both])

    # A response is a rise or fall that peaks at its own time and fades at its own pace.
    steps = np.arange(len(HOURS))
    peak = rng.uniform(1.5, len(HOURS) - 1, (genes, 1))
    pulse = np.exp(-0.5 * ((steps - peak) / rng.uniform(1, 2.5, (genes, 1))) ** 2) * (steps > 0)
    height = rng.choice([-1, 1], (genes, 1)) * rng.uniform(1.5, 4, (genes, 1))
    log_change = responds[:, :, None] * (height * pulse)[:, None, :]

    depth = rng.uniform(0.6, 1.6, (len(CONDITIONS), len(HOURS), REPLICATES))
    mean = (rng.lognormal(5, 1.3, (genes, 1, 1)) * 2**log_change)[..., None] * depth
    return rng.poisson(rng.gamma(1 / DISPERSION, mean * DISPERSION)), labels


def write_example(directory: Path, genes: int = GENES) -> None:
    """Write expression.tsv, samples.tsv and, for the first 200 genes, their true labels.tsv."""
    counts, labels = simulate_counts(genes, seed=1)
    names = [f"gene{number:04}" for number in range(1, genes + 1)]
    samples = [
        (f"{condition}_{hour}h_{replicate}", condition, f"{hour}h")
        for condition in CONDITIONS
        for hour in HOURS
        for replicate in range(1, REPLICATES + 1)
    ]
    rows = [[name, *row.ravel().tolist()] for name, row in zip(names, counts, strict=True)]
    directory.mkdir(parents=True, exist_ok=True)
    write_sheet(directory / "expression.tsv", [["gene", *(s[0] for s in samples)], *rows])
    write_sheet(directory / "samples.tsv", [("sample", "condition", "time"), *samples])
    labelled = zip(names[:LABELLED], labels.tolist(), strict=False)
    write_sheet(directory / "labels.tsv", [("gene", "label"), *labelled])
