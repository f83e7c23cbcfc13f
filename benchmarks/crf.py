"""The CRF's speed beside its peers, in CPU seconds on one thread: python benchmarks/crf.py

The solver's peer is R's glmnet (Rscript must find it). A command's is the library calls that a
script of one's own could not do without.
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
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from measure import heading, row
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
CV_GLMNET = """
suppressMessages(library(glmnet))
data <- read.delim(commandArgs(TRUE)[1], row.names = 1)
fit <- cv.glmnet(as.matrix(data[, -1]), data$label, family = "multinomial", lambda.min.ratio = 1e-3)
"""
READ = "import sys, numpy, pandas; table = pandas.read_csv(sys.argv[1], sep='\\t', index_col=0)\n"
WRITE = """
features = numpy.random.default_rng(0).normal(size=(len(table), 68))
pandas.DataFrame(features, table.index).to_csv(sys.argv[2], sep="\\t")
"""
CHOOSE = """
from sklearn.cluster import kmeans_plusplus
kmeans_plusplus(numpy.log2(table.to_numpy()[:, ::3] + 5), 200, n_local_trials=1)
"""
DRAW = """
import sys, numpy
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
with PdfPages(sys.argv[1]) as pages:
    for _ in range(int(sys.argv[2])):
        figure = Figure()
        for panel in figure.subplots(4, 5).flat:
            panel.plot(numpy.random.rand(8, 2), marker="o")
            panel.set(title="gene", xticks=[0, 4, 7], yticks=[0, 0.5, 1])
        pages.savefig(figure)
"""
SVMS = """
import numpy
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from piscan.crf.scenarios import KEEP_RATES, SCENARIOS, draw
rng = numpy.random.default_rng(0)
for scenario in SCENARIOS * 5:
    train, test = (draw(scenario.sizes, KEEP_RATES, rng) for _ in range(2))
    make_pipeline(StandardScaler(), SVC(kernel="linear")).fit(*train).predict(test[0])
"""


def least_time(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        times.append(time.process_time() - started)
    return min(times), result


def process_time(*arguments, repeats=1, program=sys.executable):
    """Of a whole process, start-up included."""
    times = []
    for _ in range(repeats):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)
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
    heading("100 lambdas", "shape", "seconds", "KKT", "glmnet", "seconds", "speed-up")
    for name, X, y in training_sets():
        repeats = 15 if len(X) <= 1000 else 2
        ours, path = least_time(partial(lasso_path, X, y), repeats)
        np.column_stack([y, X]).T.tofile(folder / "data")
        (folder / "peer.R").write_text(GLMNET)
        command = ["Rscript", folder / "peer.R", folder / "data", str(len(X)), str(repeats)]
        theirs, version = subprocess.check_output(command, text=True).split()
        shape, violation = f"{len(X):,} x {X.shape[1]}", f"{path.violations.max():.0e}"
        row(name, shape, ours, violation, version, float(theirs), float(theirs) / ours)


def enlarge(table, copies):
    """A table with each gene `copies` times over, under new names."""
    header, *lines = table.read_text().splitlines(keepends=True)
    larger = table.with_name("larger.tsv")
    with larger.open("w") as file:
        file.write(header)
        for copy in range(copies):
            file.writelines(f"{copy}{line}" for line in lines)
    return larger


def compare_commands(folder):
    table, model, output = folder / "expression.tsv", folder / "model", folder / "output.tsv"

    def command(name, *options, table=table):
        sheet = ["--samples", folder / "samples.tsv"]
        return [*map(str, ["crf", name, table, *sheet, "-o", output, *options])]

    def show(what, genes, arguments, peer, theirs):
        ours = process_time("-m", "piscan", *arguments, repeats=1 + (theirs < 1))
        row(what, f"{genes:,}", ours, peer, theirs, ours / theirs)

    heading("command", "genes", "seconds", "peer", "seconds", "ratio")
    draw_200, draw_40 = (process_time("-c", DRAW, folder / "peer.pdf", pages) for pages in (10, 2))
    (folder / "peer.R").write_text(CV_GLMNET)
    fit = command("fit", "--labels", folder / "labels.tsv", "-o", model)
    for genes in (2000, 60_000):
        write_example(folder, genes)
        read = process_time("-c", READ, table, repeats=2)
        write, choose = (process_time("-c", READ + code, table, output) for code in (WRITE, CHOOSE))
        show("features", genes, command("features"), "read_csv, to_csv", write)
        labelled = pd.read_csv(folder / "labels.tsv", sep="\t", index_col=0)
        labelled.join(pd.read_csv(output, sep="\t", index_col=0)).to_csv(output, sep="\t")
        validate = read + process_time(folder / "peer.R", output, program="Rscript")
        for arguments, peer, theirs, panels, drawing in (
            (command("propose"), "read_csv, kmeans_plusplus", choose, 200, draw_200),
            (fit, "read_csv, cv.glmnet", validate, 40, draw_40),
        ):
            show(f"{arguments[1]} --no-plots", genes, [*arguments, "--no-plots"], peer, theirs)
            show(arguments[1], genes, arguments, f"{peer}, {panels} subplots", theirs + drawing)
        show("predict", genes, command("predict", "--model", model), "read_csv", read)

    larger = enlarge(table, 10)
    read = process_time("-c", READ, larger)
    show("predict", 600_000, command("predict", "--model", model, table=larger), "read_csv", read)
    for genes, path in ((60_000, table), (600_000, larger)):
        with redirect_stderr(io.StringIO()):
            ours, _ = least_time(partial(main, command("predict", "--model", model, table=path)), 2)
        read, _ = least_time(partial(pd.read_csv, path, sep="\t"), 2)
        row("predict, without start-up", f"{genes:,}", ours, "read_csv", read, ours / read)
    simulate = ["crf", "simulate", "--repeats", 5, "--threads", 1]
    show("simulate --repeats 5", 1000, simulate, "its SVMs alone", process_time("-c", SVMS))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare_paths(Path(scratch))
        print()
        compare_commands(Path(scratch))
