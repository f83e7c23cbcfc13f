"""The default model on simulated libraries, whose truth is known."""

import json
import pickle
from collections import Counter

import numpy as np
import pytest

from piscan.errors import UsageError
from piscan.scoring.calls import CALLS, PIRNA, REASONS
from piscan.scoring.classifier import Classifier
from piscan.scoring.signature import founders
from piscan.scoring.verdict import judge
from piscan.sequences import Sequences

GLU_HALF = "TCCCTGGTGGTCTAGTGGTTAGGATTCGGCGC"
EVERY_LENGTH = range(19, 41)


@pytest.fixture
def draw():
    rng = np.random.default_rng(0)

    def sequences(n, lengths, one_u=0.0, ten_a=0.0, bases=(0.25, 0.25, 0.25, 0.25)):
        letters = rng.choice(list("ACGT"), (n, 40), p=bases)
        letters[rng.random(n) < one_u, 0] = "T"
        letters[rng.random(n) < ten_a, 9] = "A"
        return ["".join(row[: rng.choice(lengths)]) for row in letters]

    return sequences


class Run:
    def __init__(self, reads, **options):
        self.texts, counts = zip(*Counter(reads).most_common(), strict=True)
        self.sequences, counts = Sequences.from_strings(self.texts), np.array(counts)
        self.classifier = Classifier(**options)
        self.prior = self.classifier.fit_prior(self.sequences, counts)
        self.calls = self.classifier.call(self.sequences, self.prior)
        by_call = dict(zip(CALLS, np.bincount(self.calls.call, counts), strict=False))
        by_reason = dict(zip(REASONS, np.bincount(self.calls.reason, counts), strict=False))
        self.verdict = judge(by_call, by_reason, self.prior)

    def called(self, texts):
        calls = self.classifier.call(Sequences.from_strings(texts), self.prior)
        return np.mean(calls.call == PIRNA)


def errors(text):
    return [text[:i] + base + text[i + 1 :] for i in range(len(text)) for base in "ACGT"]


@pytest.mark.parametrize("lengths", [range(23, 28), range(26, 32), range(31, 36), [21]])
def test_a_population_is_found_at_any_length(draw, lengths):
    pirnas, others = draw(4000, lengths, one_u=0.85), draw(4000, EVERY_LENGTH)
    run = Run(pirnas + others)
    assert run.called(pirnas) > 0.88
    assert run.called([text for text in others if len(text) not in lengths]) < 0.02
    population = run.verdict.population
    assert run.verdict.status == "rich"
    assert (population.shortest, population.longest) == (lengths[0], lengths[-1])


def test_secondary_pirnas_are_kept_beside_primary_ones_or_alone(draw):
    primary, secondary = draw(3000, range(24, 29), one_u=1), draw(1500, range(24, 29), ten_a=1)
    others = draw(6000, EVERY_LENGTH)
    assert Run(primary + secondary + others).called(secondary) > 0.95
    assert Run(secondary + others).called(secondary) > 0.95


def test_probabilities_are_calibrated(draw):
    pirnas, others = draw(10_000, [28], one_u=2 / 3), draw(10_000, [28])
    run = Run(pirnas + others)
    truth = np.isin(run.texts, pirnas)
    for group in run.calls.probability > 0.5, run.calls.probability <= 0.5:
        assert run.calls.probability[group].mean() == pytest.approx(truth[group].mean(), abs=0.04)


@pytest.mark.parametrize("size", [200, 500, 2000, 40_000])
@pytest.mark.parametrize("bases", [(0.25, 0.25, 0.25, 0.25), (0.4, 0.1, 0.1, 0.4)])
def test_fragments_show_no_population(draw, size, bases):
    run = Run(draw(size, EVERY_LENGTH, bases=bases))
    assert (run.verdict.status, run.verdict.shares["piRNA"]) == ("absent", 0)


@pytest.mark.parametrize("bias", [0.13, 0.27])
def test_an_enzyme_that_favours_1u_at_every_length_is_no_population(draw, bias):
    fragments = draw(20_000, EVERY_LENGTH, one_u=bias)
    assert Run(fragments).verdict.status == "absent"
    pirnas = draw(5000, range(26, 31), one_u=0.8)
    assert Run(fragments + pirnas).called(pirnas) > 0.8


def test_untrimmed_pirna_precursors_are_a_population(draw):
    pirnas = draw(5000, range(28, 41), one_u=0.75)
    assert Run(pirnas + draw(2000, EVERY_LENGTH)).called(pirnas) > 0.8


def test_unknown_mirnas_and_sirnas_show_no_population(draw):
    hairpins = draw(400, [26], one_u=0.8)
    isoforms = [text[:length] for text in hairpins for length in [22] * 9 + [*range(20, 27)]]
    run = Run(isoforms + draw(20_000, [21], one_u=0.3) + draw(500, EVERY_LENGTH))
    assert (run.verdict.status, run.verdict.shares["piRNA"]) == ("absent", 0)


def test_error_variants_show_no_population(draw):
    oligos = draw(5, [26], one_u=1)
    single = [variant for oligo in oligos for variant in errors(oligo)]
    double = [variant for parent in single[::9] for variant in errors(parent)[::5]]
    deleted = [oligo[:i] + oligo[i + n :] for oligo in oligos for i in range(26) for n in (1, 2)]
    run = Run(oligos * 1000 + single * 30 + double + deleted + draw(300, EVERY_LENGTH))
    assert (run.verdict.status, run.verdict.shares["piRNA"]) == ("absent", 0)


def test_abundant_background_is_not_swept_in(draw):
    pirnas, fragments = draw(5000, range(26, 31), one_u=0.8), draw(150, range(26, 31))
    run = Run(pirnas + fragments * 40)
    assert run.called(pirnas) > 0.95
    assert run.called(fragments) < 0.05
    assert "background" in run.prior.describe()


def test_abundant_pirnas_are_kept_unless_one_dominates(draw):
    pirnas, marker = draw(5000, range(26, 31), one_u=0.8), draw(1, [28], one_u=1)
    run = Run(pirnas + pirnas[:150] * 40 + marker * 5000)
    assert run.called(pirnas[:150]) > 0.95
    assert run.called(marker) == 0


def test_the_top_of_a_table_of_pirnas_is_kept(draw):
    pirnas = draw(300, range(26, 31), one_u=1)
    assert Run({text: 10**5 // rank for rank, text in enumerate(pirnas, 1)}).called(pirnas[:5]) == 1


@pytest.mark.parametrize(("others", "status"), [(0, "too_few"), (1000, "absent")])
def test_a_million_trna_halves_are_not_a_pirna_rich_library(draw, others, status):
    run = Run({GLU_HALF: 10**6, **dict.fromkeys(draw(others, EVERY_LENGTH), 1)})
    assert run.verdict.status == status
    assert run.verdict.composition.startswith(("0.0% piRNA, 100.0% tRNA", "0.0% piRNA, 99.9% tRNA"))
    assert (run.calls.probability[0], REASONS[run.calls.reason[0]]) == (0, "tRNA")


def test_a_shallow_library_is_no_list(draw):
    fragments = Run(dict.fromkeys(draw(100, range(26, 31)), 3))
    assert (fragments.verdict.status, fragments.called(fragments.texts)) == ("absent", 0)
    pirnas = Run(dict.fromkeys(draw(60, range(26, 31), one_u=1), 4))
    assert (pirnas.verdict.status, pirnas.called(pirnas.texts)) == ("rich", 1)
    assert Run(pirnas.texts).verdict.status == "too_few"


def test_a_few_21u_rnas_with_counts_are_not_denied(draw):
    assert Run(dict.fromkeys(draw(120, [21], one_u=1), 5)).verdict.status == "too_few"
    assert Run(dict.fromkeys(draw(120, [21]), 5)).verdict.status == "absent"


def test_a_short_list_is_judged_by_score_alone():
    run = Run(["TGACATGAACACAGGTGCTCAGATAGCTTT"])
    assert run.calls.call.tolist() == [PIRNA]
    assert run.calls.probability == run.calls.score
    assert 0 < run.calls.function_score[0] < 1
    assert run.prior.describe().startswith("neutral, as there are too few")


@pytest.mark.parametrize("model", ["default", "paper"])
def test_a_fixed_prior_multiplies_the_odds(draw, model):
    run = Run(draw(300, [28]), model=model, prior=0.2, threshold=0.3)
    score, probability = (
        values[run.calls.reason == 0] for values in (run.calls.score, run.calls.probability)
    )
    np.testing.assert_allclose(probability, score / (score + 4 * (1 - score)), atol=1e-6)
    assert np.array_equal(run.calls.call == PIRNA, run.calls.probability >= 0.3)


def test_the_papers_model_has_no_screen_and_no_prior(draw):
    run = Run([GLU_HALF, *draw(300, [28])], model="paper")
    assert not run.calls.reason.any()
    assert np.array_equal(run.calls.probability, run.calls.score)
    assert run.verdict.status == "not_judged"


@pytest.mark.parametrize("model", ["default", "paper"])
def test_contaminants_outrank_everything(tmp_path, model):
    (tmp_path / "own.fa").write_text(f">own\n{GLU_HALF}\n")
    run = Run([GLU_HALF], model=model, contaminants=tmp_path / "own.fa", threshold=0)
    assert (REASONS[run.calls.reason[0]], CALLS[run.calls.call[0]]) == ("contaminant", "non-piRNA")


@pytest.mark.parametrize("options", [{"prior": 0}, {"prior": 1}, {"threshold": float("nan")}])
def test_impossible_options_are_refused(options):
    with pytest.raises(UsageError):
        Classifier(**options)


def test_calls_do_not_depend_on_the_batch_or_the_process(draw):
    run = Run(draw(3000, range(26, 31), one_u=0.8) + draw(100, range(26, 31)) * 40)
    classifier, prior = pickle.loads(pickle.dumps((run.classifier, run.prior)))
    order = np.random.default_rng(1).permutation(len(run.texts))
    for batch in np.split(order, [0, 1, 4, 21, 1000]):
        calls = classifier.call(run.sequences.take(batch), prior)
        for found, expected in zip(calls, run.calls, strict=True):
            np.testing.assert_array_equal(found, expected[batch])
    json.dumps([prior.to_json(), run.verdict.to_json()], allow_nan=False)


def test_a_library_of_known_rnas_alone_shows_no_population():
    run = Run([variant + tail for variant in errors(GLU_HALF) for tail in ("", "A", "T")])
    assert (run.verdict.status, run.verdict.shares["tRNA"]) == ("absent", 1)


def test_founders_are_the_first_of_their_family(draw):
    first, other = draw(2, [28])
    texts = [first, first[:25], other, *errors(first), other[:25], first[:25] + "AAAAA"]
    overall, per_length = founders(Sequences.from_strings(texts))
    assert np.flatnonzero(overall).tolist() == [0, 2]
    assert np.flatnonzero(per_length).tolist() == [0, 1, 2, len(texts) - 2, len(texts) - 1]
