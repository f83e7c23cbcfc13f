"""The paper's model beside scikit-learn and float64 BLAS.

python benchmarks/paper_model.py FOLDER LABELLED    (the folder of the paper's three FASTA files)
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from inputs import library
from measure import heading, row, seconds
from piscan import simd
from piscan.parallel import for_each
from piscan.pipeline.workers import in_workers
from piscan.reads import named_sequences
from piscan.scoring.model import load_model
from piscan.sequences import Sequences

MILLION, BATCH, BLAS_BATCH = 10**6, 2**14, 64


def per_sequence(work, count, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times) / count


def blas_scorer(svm, queries, k):
    """Features and norms are given. Blocks stay in cache, and the k-mers of K=6 are sparse."""
    gamma, support = svm.gamma, svm.support_vectors_
    weights = svm.dual_coef_[0] * np.exp(-gamma * (support**2).sum(axis=1))
    factors = np.exp(-gamma * (queries**2).sum(axis=1))
    cut = 4**k if k == 6 else 0
    thin, dense = sparse.csr_array(2 * gamma * support.T[:cut]), 2 * gamma * support.T[cut:].copy()
    parts = np.array_split(queries, len(queries) // BLAS_BATCH)
    blocks = [(sparse.csr_array(part[:, :cut]), part[:, cut:].copy()) for part in parts]

    def score():
        sums = []
        for kmers, rest in blocks:
            z = rest @ dense
            if cut:
                z += (kmers @ thin).toarray()
            sums.append(np.exp(z, out=z) @ weights)
        return np.concatenate(sums) * factors + svm.intercept_[0]

    np.testing.assert_allclose(score()[:9], svm.decision_function(queries[:9]), atol=1e-5)
    return score


def peer_times(layer, positives, negatives, queries):
    """Seconds a sequence for SVC and for BLAS, over the members that have a vote."""
    training = Sequences.from_strings(positives + negatives)
    labels = np.arange(len(training)) < len(positives)
    times = np.zeros(2)
    for member in (member for member, vote in zip(layer.members, layer.votes, strict=True) if vote):
        composition, cost, gamma = vars(member.setting).values()
        svm = SVC(C=cost, gamma=gamma).fit(composition.vectors(training), labels)
        vectors = composition.vectors(queries)
        times[0] += per_sequence(lambda s=svm, v=vectors: s.decision_function(v[:256]), 256)
        times[1] += per_sequence(blas_scorer(svm, vectors, composition.k), len(queries))
    return times


def main(folder, labelled):
    model, path = load_model("paper"), library(folder, MILLION, 1.0, "fasta")
    strings = [sequence for _, sequence in named_sequences(path)]
    batches = [Sequences.from_strings(strings[i * BATCH :][:BATCH]) for i in range(24)]
    inst, noninst, other = (
        [sequence for _, sequence in named_sequences(labelled / name)]
        for name in ("inst_709.fa", "noninst_709.fa", "nonpirna_1418.fa")
    )
    queries = Sequences.from_strings(strings[:4096])
    first = peer_times(model.first, inst + noninst, other, queries)
    svc, blas = first + peer_times(model.second, inst, noninst, queries)

    def score(batch):
        return model.first.probabilities(batch), model.second.probabilities(batch)

    def with_workers(count):
        with in_workers(score, count) as call:
            return per_sequence(
                lambda: for_each(batches, lambda batch, _: call(batch), count), len(batches) * BATCH
            )

    one, two = with_workers(1), with_workers(2)
    run = (
        seconds(f"piscan run {path} --model paper --threads 1 -o {folder}/calls.tsv", 1, 3)
        / MILLION
    )
    heading(f"piscan ({simd.level()})", "sequences a second", "peer", "sequences a second", "times")
    for ours, own, peer, theirs in [
        ("all seven members", one, "SVC.decision_function", svc),
        ("all seven members", one, "float64 BLAS", blas),
        ("a whole run, one thread", run, "SVC, first layer alone", first[0]),
        ("two workers", two, "one", one),
    ]:
        row(ours, f"{1 / own:,.0f}", peer, f"{1 / theirs:,.0f}", float(theirs / own))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*(Path(argument).resolve() for argument in sys.argv[1:]))
