from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from builders import small_rnas
from piscan.errors import PiscanError
from piscan.pseknc import thetas
from piscan.scoring.linear import LinearLayer
from piscan.scoring.model import load_model, save_model
from piscan.sequences import MAX_LENGTH, MIN_LENGTH, Sequences
from piscan.training import default
from piscan.training.labelled import Label, Labelled


def labelled_set(seed, n):
    """piRNAs start with U, and those that instruct end in GG."""
    rng = np.random.default_rng(seed)
    labels = np.resize([Label.NEGATIVE, Label.NON_INSTRUCTING, Label.INSTRUCTING], n)
    letters = rng.choice(list("ACGT"), (n, MAX_LENGTH))
    letters[labels != Label.NEGATIVE, 0] = "T"
    texts = ["".join(row[: rng.integers(MIN_LENGTH, MAX_LENGTH + 1)]) for row in letters]
    texts = [
        text[:-2] + "GG" if label == Label.INSTRUCTING else text
        for text, label in zip(texts, labels, strict=True)
    ]
    return Labelled(Sequences.from_strings(texts), labels)


def plain_features(sequences, training_lengths):
    """The K≤3 member's features, straight from their description."""
    pairs = ["".join(pair) for pair in product("ACGT", repeat=2)]
    kmers = ["".join(kmer) for k in (1, 2, 3) for kmer in product("ACGT", repeat=k)]
    rows = []
    for text in sequences.to_strings():
        n = len(text)
        how_long = np.clip((n - training_lengths.mean()) / training_lengths.std() / 2, -1, 1)
        row = [7 * sum(text.startswith(kmer, i) for i in range(n)) / n for kmer in kmers]
        for i in range(12):
            row += [(0.5 if i else 3) * (text[i] == base) for base in "ACGT"]
            row += [0.3 * (text[i : i + 2] == pair) for pair in pairs]
        for i in range(n - 4, n):
            row += [x * (text[i] == base) for base in "ACGT" for x in (0.5, 0.5 * how_long)]
            row += [0.3 * (text[i - 1 : i + 1] == pair) for pair in pairs]
        rows.append(row + [n == length for length in range(19, 41)])
    return np.hstack([rows, thetas(sequences, 5)])


@pytest.fixture(scope="module")
def model():
    return default.fit(labelled_set(0, 300), seed=0, threads=1)


@pytest.mark.parametrize("kinds_of_positive", [1, 2])
def test_the_kernel_scores_as_scikit_learn_does(kinds_of_positive):
    train, test = labelled_set(0, 240), labelled_set(1, 200)
    kinds = np.resize([0, 1, 0, kinds_of_positive], 240)
    lengths = train.sequences.lengths
    oracle = LogisticRegression(C=default.COST, solver="newton-cholesky", tol=1e-9)
    oracle.fit(plain_features(train.sequences, lengths), kinds)
    expected = 1 - oracle.predict_proba(plain_features(test.sequences, lengths))[:, 0]
    layer = default.fit_layer(default.FIRST_LAYER, train.sequences, kinds)
    found = layer.member_probabilities(test.sequences)
    np.testing.assert_allclose(found["K≤3"], expected, atol=3e-3)


def test_both_layers_learn_the_ends(model):
    first, second = labelled_set(1, 600).tasks()
    assert np.mean((model.first.probabilities(first.sequences) > 0.5) == first.truth) > 0.85
    assert np.mean((model.second.probabilities(second.sequences) > 0.5) == second.truth) > 0.85


def test_a_saved_model_scores_the_same(model, tmp_path):
    save_model(model, tmp_path / "model.npz")
    loaded, sequences = load_model(tmp_path / "model.npz"), labelled_set(1, 50).sequences
    assert loaded.score_weight == 1
    for before, after in (model.first, loaded.first), (model.second, loaded.second):
        assert np.array_equal(before.probabilities(sequences), after.probabilities(sequences))


@pytest.mark.parametrize(
    "damage",
    [lambda t: t[:, 1:], lambda t: np.tile(t, 3), lambda t: t * np.nan, lambda t: t[..., :0]],
)
def test_a_damaged_table_is_refused(model, tmp_path, damage):
    layer = LinearLayer(model.first.names, damage(model.first.tables))
    save_model(replace(model, first=layer), tmp_path / "model.npz")
    with pytest.raises(PiscanError, match="damaged"):
        load_model(tmp_path / "model.npz")


@pytest.mark.parametrize("length", [MIN_LENGTH - 1, MAX_LENGTH + 1])
def test_other_lengths_never_reach_the_kernel(model, length):
    with pytest.raises(ValueError, match="19 to 40"):
        model.first.probabilities(Sequences.from_strings(["A" * length]))


def test_two_layers_scored_together_give_what_each_gives_alone():
    model = load_model("default")
    sequences = Sequences.from_strings(small_rnas(500, 5000))
    mask = np.arange(len(sequences)) % 3 == 0
    assert model.first.fits_beside(model.second)
    first, second = model.scores(sequences)
    np.testing.assert_array_equal(first, model.first.probabilities(sequences))
    np.testing.assert_array_equal(second(mask), model.second.probabilities(sequences.take(mask)))
