"""The CRF's speed beside its peers, in CPU seconds on one thread: python benchmarks/crf.py

The solver's peer is R's glmnet (Rscript must find it). Prediction's is reading the table.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import io
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import pandas as pd

from piscan.cli.main import main
from piscan.crf import lasso_path
from piscan.crf.example import write_example
from piscan.crf.scenarios import KEEP_RATES, draw

GLMNET = """
suppressMessages(library(glmnet))
given <- commandArgs(TRUE)
data <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), as.integer(given[2]))
x <- data[, -1]
y <- factor(data[, 1])
fit <- function(x, ...) glmnet(x, y, family = "multinomial", standardize = FALSE, ...)
lambdas <- fit(x, nlambda = 3, lambda.min.ratio = 0.99)$lambda[1] * 10^seq(0, -3, length = 100)
seconds <- replicate(as.integer(given[3]), sum(system.time(fit(x, lambda = lambdas))[1:2]))
cat(min(seconds), as.character(packageVersion("glmnet")))
"""


def least_time(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        times.append(time.process_time() - started)
    return min(times), result


def process_time(arguments, repeats):
    """Of a whole Python process, start-up included."""
    times = []
    for _ in range(repeats):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def training_sets():
    rng = np.random.default_rng(0)
    for rows, columns in ((1000, 100), (60_000, 36)):
        X, y = draw((rows // 2, rows // 4, rows // 4), KEEP_RATES, rng)
        yield "the paper's simulation", np.ascontiguousarray(X[:, :columns]), y
        X = rng.normal(size=(rows, columns))
        scores = X[:, :5] @ rng.normal(size=(5, 3)) * [0, 1, 1] + rng.gumbel(size=(rows, 3))
        yield "independent normal", X, scores.argmax(axis=1)


def compare_paths(folder):
    print("100 lambdas down to lambda_max / 1000")
    print(f"{'data':<24}{'shape':>13}{'piscan':>9}{'KKT':>7}{'glmnet':>9}{'speed-up':>10}")
    for name, X, y in training_sets():
        repeats = 15 if len(X) <= 1000 else 3
        ours, path = least_time(lambda X=X, y=y: lasso_path(X, y), repeats)
        np.column_stack([y, X]).T.tofile(folder / "data")
        (folder / "peer.R").write_text(GLMNET)
        command = ["Rscript", folder / "peer.R", folder / "data", str(len(X)), str(repeats)]
        theirs, version = subprocess.check_output(command, text=True).split()
        print(
            f"{name:<24}{len(X):>7,} x {X.shape[1]:<3}{ours:>9.3f}{path.violations.max():>7.0e}"
            f"{float(theirs):>9.3f}{float(theirs) / ours:>9.1f}x"
        )
    print(f"glmnet {version}, at its default tolerance\n")


def enlarge(table, copies):
    """A table with each gene `copies` times over, under new names."""
    header, *rows = table.read_text().splitlines(keepends=True)
    larger = table.with_name("larger.tsv")
    with larger.open("w") as file:
        file.write(header)
        for copy in range(copies):
            file.writelines(f"{copy}{row}" for row in rows)
    return larger


def compare_commands(folder):
    write_example(folder, genes=60_000)
    table, model = folder / "expression.tsv", str(folder / "model")

    def command(name, table, *options):
        sheet = ["--samples", str(folder / "samples.tsv")]
        output = model if name == "fit" else str(folder / f"{name}.tsv")
        return ["crf", name, str(table), *sheet, "-o", output, *options]

    def reading(table, repeats):
        code = "import sys, pandas; pandas.read_csv(sys.argv[1], sep='\\t', index_col=0)"
        return process_time(["-c", code, table], repeats)

    def show(task, seconds, peer):
        print(f"{task:<40}{seconds:>9.2f}{peer:>9.2f}{seconds / peer:>9.1f}")

    print(f"{'48 samples, whole processes':<40}{'piscan':>9}{'read_csv':>9}{'ratio':>9}")
    read = reading(table, 3)
    labels = ("--labels", str(folder / "labels.tsv"))
    for name, *options in (
        ("propose",),
        ("propose", "--no-plots"),
        ("fit", *labels),
        ("fit", *labels, "--no-plots"),
        ("features",),
    ):
        task = f"{name}{' --no-plots' * ('--no-plots' in options)}, 60,000 genes"
        show(task, process_time(["-m", "piscan", *command(name, table, *options)], 1), read)

    larger = enlarge(table, 10)
    predict = [command("predict", genes, "--model", model) for genes in (table, larger)]
    small, large = (process_time(["-m", "piscan", *arguments], 2) for arguments in predict)
    show("predict, 60,000 genes", small, read)
    show("predict, 600,000 genes", large, reading(larger, 2))
    print(f"ten times the genes take {large / small:.1f} times as long\n")

    print("without start-up")
    with redirect_stderr(io.StringIO()):
        small, large = (least_time(lambda a=a: main(a), 3)[0] for a in predict)
    reads = [least_time(lambda t=t: pd.read_csv(t, sep="\t"), 3)[0] for t in (table, larger)]
    show("predict, 60,000 genes", small, reads[0])
    show("predict, 600,000 genes", large, reads[1])
    print(f"ten times the genes take {large / small:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare_paths(Path(scratch))
        compare_commands(Path(scratch))
