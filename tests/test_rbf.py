import random

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from builders import bases, pysam_reads, small_rnas
from piscan.pseknc import Composition
from piscan.scoring import rbf
from piscan.scoring.model import load_model
from piscan.sequences import Sequences


def repeats(count):
    rng = random.Random(0)
    units = [*"ACGT", *(bases(rng, rng.randint(2, 8)) for _ in range(count))]
    return [(unit * 40)[:length] for unit in units for length in (19, rng.randint(20, 39), 40)]


def float64_probabilities(member, sequences):
    composition, support = member.setting.composition, member.support
    counts = np.zeros((len(member.dual_coef), 4**composition.k))
    counts[support.vector, support.kmer] = support.count
    vectors = np.hstack(
        [counts / counts.sum(1, keepdims=True), composition.weight * support.thetas]
    )
    vectors /= vectors.sum(1, keepdims=True)
    kernel = rbf_kernel(composition.vectors(sequences), vectors, gamma=member.setting.gamma)
    return expit(member.slope * (kernel @ member.dual_coef + member.intercept) + member.offset)


def check_the_paper_model(strings):
    sequences, model = Sequences.from_strings(strings), load_model("paper")
    for layer in (model.first, model.second):
        expected = [float64_probabilities(member, sequences) for member in layer.members]
        found = list(layer.member_probabilities(sequences).values())
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)
        vote = np.dot(layer.votes, expected)
        np.testing.assert_allclose(layer.probabilities(sequences), vote, atol=1e-4, rtol=0)


def test_the_paper_model_on_homopolymers_and_repeats(level):
    assert rbf.kernels.__name__.endswith("_kernels" if level == "baseline" else level)
    check_the_paper_model(repeats(150))


def test_the_paper_model_on_real_reads(level, data):
    files = ["fly_misipi/dmel_flamenco_part.bam", "human_encode/HepG2.1.test.bam"]
    reads = sorted({read for file in files for _, read in pysam_reads(data / "reads" / file)})
    check_the_paper_model([r for r in reads if 19 <= len(r) <= 40 and "N" not in r][::12])


@pytest.mark.parametrize(
    ("k", "lam", "cost", "gamma"),
    [(1, 0, 8, 8), (2, 3, 2**15, 0.5), (3, 7, 2**9, 32), (5, 17, 2, 8)],
)
def test_any_member_matches_scikit_learn(level, k, lam, cost, gamma):
    composition = Composition(k, lam, 0.3)
    training = Sequences.from_strings([*small_rnas(300, 3000), *repeats(3)])
    labels = np.arange(len(training)) % 2
    svm = SVC(C=cost, gamma=gamma).fit(composition.vectors(training), labels)
    member = rbf.RbfMember(
        rbf.Setting(composition, cost, gamma),
        rbf.Support.of(training.take(svm.support_), composition),
        svm.dual_coef_[0],
        svm.intercept_[0],
        slope=1.5,
        offset=0.1,
    )
    queries = Sequences.from_strings([*small_rnas(200, 2000, seed=1), *repeats(30)])
    expected = expit(1.5 * svm.decision_function(composition.vectors(queries)) + 0.1)
    found = rbf.RbfLayer((member,), (1.0,)).probabilities(queries)
    np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)
