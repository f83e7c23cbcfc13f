import random
from itertools import product

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import piscan
from builders import bases, fasta, rows, saved
from piscan.pseknc import STANDARDISED

# Table 3 of the paper: rise, roll, shift, slide, tilt, twist, for AA, AC, ... UU.
TABLE_3 = """
    -0.862 -0.689 -1.163  1.386 -1.896 -0.270    -0.149 -1.698  1.545  0.510  0.555  0.347
     0.565  0.000 -0.813  0.127  0.096 -0.888    -0.149 -0.643 -0.988  0.894  1.015  0.965
    -1.931  0.643  0.497  0.346  0.862 -0.270     0.802  0.092 -0.551 -1.407 -0.211  0.347
     0.565  1.652  2.156 -2.009 -0.823 -2.741     0.565  0.000 -0.813  0.127  0.096 -0.888
     1.515  0.413  0.147 -0.969  1.321  0.347    -0.386 -1.102  0.147  0.729 -0.670  2.201
     0.802  1.652 -0.551 -1.407 -0.211  0.347    -0.149 -1.698  1.545  0.510  0.555  0.347
     0.089  1.010 -0.639  0.401 -0.977  0.347     1.515  0.413  0.147 -0.969  1.321  0.347
    -1.931  0.643  0.497  0.346  0.862 -0.270    -0.862 -0.689 -1.163  1.386 -1.896 -0.270
"""


def plain_vector(sequence, k, lam, weight):
    words = [sequence[i : i + k] for i in range(len(sequence) - k + 1)]
    frequencies = [words.count("".join(word)) / len(words) for word in product("ACGT", repeat=k)]
    codes = np.array(["ACGT".index(base) for base in sequence])
    properties = STANDARDISED[4 * codes[:-1] + codes[1:]]
    thetas = np.array([np.mean((properties[j:] - properties[:-j]) ** 2) for j in range(1, lam + 1)])
    return np.concatenate([frequencies, weight * thetas]) / (1 + weight * thetas.sum())


def test_table_3_is_reproduced():
    expected = np.array(TABLE_3.split(), float).reshape(16, 6)
    # The paper rounded to four decimals and then to three.
    np.testing.assert_allclose(STANDARDISED, expected, atol=0.00055, rtol=0)


@pytest.mark.parametrize(
    ("k", "lam", "weight"), [(1, 0, 0), (2, 5, 0.3), (4, 1, 2.5), (6, 17, 0.9)]
)
def test_vectors_follow_the_equations(level, k, lam, weight):
    rng = random.Random(k)
    sequences = [bases(rng, n) for n in (19, 20, 27, 40, 300)] + ["A" * 300, "CG" * 12]
    found = piscan.PseKNC(k, lam, weight).fit_transform(sequences)
    expected = [plain_vector(sequence, k, lam, weight) for sequence in sequences]
    np.testing.assert_allclose(found, expected, atol=1e-14)


def test_the_transformer_works_in_a_pipeline():
    sequences = np.array(["aaaaaaaaua", "AAAAUAAAAA", "GCGCGCGCGC", "GGCGCGCCGC"])
    model = clone(make_pipeline(piscan.PseKNC(k=1, lam=1), LogisticRegression()))
    assert list(model.fit(sequences[:, None], [0, 0, 1, 1]).predict(sequences)) == [0, 0, 1, 1]
    assert list(model[0].get_feature_names_out()) == ["A", "C", "G", "U", "theta1"]


@pytest.mark.parametrize(
    ("sequences", "settings", "message"),
    [
        (["ACGTACGT", "NCGTACGT"], {}, "sequence 2 has a letter"),
        (["ACGTACGT", "ACGTAC"], {}, "sequence 2 has 6 nt and needs 7"),
        ("ACGTACGT", {}, "takes a list"),
        (["ACGTACGT"], {"k": 7}, "K must be"),
        (["ACGTACGT"], {"weight": -1}, "weight must be"),
    ],
)
def test_the_transformer_names_what_is_wrong(sequences, settings, message):
    with pytest.raises(ValueError, match=message):
        piscan.PseKNC(**settings).fit_transform(sequences)


@pytest.mark.parametrize(("k", "lam"), [(1, 0), (3, 4)])
def test_the_command_writes_every_record(cli, tmp_path, k, lam):
    sequences = [bases(random.Random(0), 90), "ACGTNACGTACG", "", "A" * 25]
    path = saved(tmp_path / "in.fa", fasta(sequences))
    table = rows(cli("features", path, "-k", k, "--lambda", lam, "--weight", 0.5).out)
    assert [row.pop("name") for row in table] == ["r0", "r1", "r2", "r3"]
    assert set(table[1].values()) == set(table[2].values()) == {"NA"}
    for i in (0, 3):
        found = np.array(list(table[i].values()), float)
        np.testing.assert_allclose(found, plain_vector(sequences[i], k, lam, 0.5), atol=1e-10)
