import json
from dataclasses import dataclass

import numpy as np
import pytest

from piscan.scoring.model import Model
from piscan.sequences import Sequences
from piscan.training.evaluation import cross_validate, metrics
from piscan.training.labelled import Label, Labelled
from training.synthetic import class_options, random_classes, random_sequences


def test_metrics_follow_equation_15():
    rng = np.random.default_rng(0)
    truth = rng.random(300) < 0.3
    scores = (rng.random(300) + 0.3 * truth) / 1.3
    n_pos, n_neg = truth.sum(), (~truth).sum()
    missed, false = (scores[truth] < 0.5).sum(), (scores[~truth] >= 0.5).sum()
    spread = (1 + (false - missed) / n_pos) * (1 + (missed - false) / n_neg)
    assert metrics(truth, scores) == pytest.approx(
        {
            "sn": 1 - missed / n_pos,
            "sp": 1 - false / n_neg,
            "acc": 1 - (missed + false) / 300,
            "mcc": (1 - missed / n_pos - false / n_neg) / np.sqrt(spread),
            "auc": (scores[truth][:, None] > scores[~truth]).mean(),
        }
    )


@dataclass
class Memory:
    """A layer that says whether it has met a sequence's 5' end."""

    starts: set

    def probabilities(self, sequences):
        return np.array([text[:16] in self.starts for text in sequences.to_strings()], float)

    def member_probabilities(self, sequences):
        return {}


def test_no_sequence_is_scored_by_a_model_that_met_it_or_a_variant():
    def memorise(labelled, seed, threads):
        layer = Memory({text[:16] for text in labelled.sequences.to_strings()})
        return Model("memory", layer, layer)

    texts = [text + tail for text in random_sequences(90, 0) for tail in ("", "A", "TT")]
    labels = np.repeat([Label.INSTRUCTING, Label.NON_INSTRUCTING, Label.NEGATIVE], 90)
    first, second = cross_validate(memorise, Labelled(Sequences.from_strings(texts), labels), 0, 1)
    assert first.ensemble.tolist() == [0] * 270 and first.truth.sum() == 180
    assert second.ensemble.tolist() == [0] * 180 and second.truth.sum() == 90


def test_evaluate_writes_a_table_json_and_a_plot(cli, tmp_path):
    options = class_options(tmp_path, random_classes(30))
    report, plot = tmp_path / "figures.json", tmp_path / "roc.PNG"
    outcome = cli("evaluate", *options, "--recipe", "paper", "--json", report, "--roc", plot)
    assert outcome.code == 0
    figures, rows = json.loads(report.read_text()), outcome.out.splitlines()
    assert len(rows) == 11
    for key, row in [("layer1", rows[1]), ("layer2", rows[6])]:
        assert list(figures[key]) == ["sn", "sp", "acc", "mcc", "auc"]
        assert figures[key]["auc"] > 0.8
        assert row.split()[4] == f"{figures[key]['acc']:.1%}"
        assert len(figures["members"][key]) == 4
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_the_seed_decides_the_figures(cli, tmp_path):
    classes = {Label.POSITIVE: random_sequences(25, 1), Label.NEGATIVE: random_sequences(25, 2)}
    options = [*class_options(tmp_path, classes), "--recipe", "paper", "--json", "-"]
    first, again, other = (json.loads(cli("evaluate", *options, "--seed", s).out) for s in "334")
    assert first == again != other
    assert "layer2" not in first


def test_a_first_layer_alone_is_measured_on_a_few_sequences_of_three_classes(cli, tmp_path):
    classes, model = random_classes(30), tmp_path / "model"
    two = {Label.POSITIVE: classes[Label.INSTRUCTING], Label.NEGATIVE: classes[Label.NEGATIVE]}
    assert cli("train", *class_options(tmp_path, two), "--recipe", "paper", "-o", model).code == 0
    options = class_options(tmp_path, random_classes(5, seed=1))
    figures = json.loads(cli("evaluate", *options, "--model", model, "--json", "-").out)
    assert figures["layer1"]["auc"] > 0.8 and "layer2" not in figures


@pytest.mark.parametrize(
    "command, code, message",
    [
        ("train -o m --positive p", 2, "give --negative"),
        ("train -o m --instructing p --negative n", 2, "give --negative"),
        ("train -o m --instructing p --positive p --negative n", 2, "give --negative"),
        ("train -o p --positive p --negative n", 2, "also an input"),
        ("train -o nowhere/m --positive p --negative n", 1, "nowhere/m: cannot write"),
        ("train -o m --positive p --negative absent", 1, "absent: No such file"),
        ("train -o m --positive p --negative n --search --recipe default", 2, "only with"),
        ("train -o m --positive p --negative n --seed -1", 2, "not a whole number"),
        ("evaluate --positive p --negative n --model paper --search", 2, "already fitted"),
        ("evaluate --positive p --negative n --roc roc.txt", 2, "does not end in"),
        ("evaluate --positive p --negative n --json j --roc r.svg", 1, "p: training needs 20"),
    ],
)
def test_mistakes_are_named_and_leave_no_output(cli, tmp_path, monkeypatch, command, code, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p").write_text(f">p\n{'ACGT' * 6}\n")
    (tmp_path / "n").write_text(f">n\n{'GGAT' * 6}\n")
    outcome = cli(*command.split())
    assert (outcome.code, outcome.out) == (code, "")
    assert message in outcome.err
    assert {path.name for path in tmp_path.iterdir()} == {"p", "n"}
