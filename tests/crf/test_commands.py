import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from piscan.cli.crf import COMMANDS
from piscan.cli.main import build_parser, main
from piscan.crf import LassoCRF
from piscan.crf.example import simulate_counts, write_example

GENES = 600
EXPERIMENT = "expression.tsv --samples samples.tsv"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crf")
    write_example(folder, GENES)
    inputs = f"{folder}/expression.tsv --samples {folder}/samples.tsv --labels {folder}/labels.tsv"
    assert (
        main(f"crf fit {inputs} -o {folder}/model --json {folder}/fit.json --no-plots".split()) == 0
    )
    return folder


@pytest.fixture
def crf(cli, fitted, tmp_path, monkeypatch):
    """Run a command on a copy of the example."""
    shutil.copytree(fitted, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda command, options="": cli("crf", command, *f"{EXPERIMENT} {options}".split())


def table(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def replace(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def pages(path):
    return len(re.findall(rb"/Type /Page\b", path.read_bytes()))


def test_unlabelled_genes_get_their_true_labels(crf, monkeypatch):
    monkeypatch.setattr("piscan.crf.model.GENES_AT_A_TIME", 64)
    assert crf("predict", "--model model -o genes.tsv").code == 0
    genes = table("genes.tsv")
    assert list(genes.columns) == ["label", "p0", "p1", "p2"]
    assert (genes.label == simulate_counts(GENES, 1)[1])[200:].mean() > 0.97


def test_the_commands_agree_with_the_estimator(crf, tmp_path):
    crf("features", "-o features.tsv")
    crf("predict", "--model model -o genes.tsv")
    X = table("features.tsv")
    model = LassoCRF().fit(X[:200], table("labels.tsv").label)
    assert table("genes.tsv").to_numpy()[:, 1:] == pytest.approx(model.predict_proba(X), abs=1e-5)
    summary = json.loads((tmp_path / "fit.json").read_text())
    assert summary["lam"] == pytest.approx(model.lam_)
    top = summary["features"][0]
    coefficient = model.coef_[top["label"] - 1, X.columns.get_loc(top["feature"])]
    assert top["coefficient"] == pytest.approx(coefficient, rel=1e-3)


def test_the_papers_recipe_is_unweighted(crf, tmp_path):
    crf("propose", "-o proposed.tsv --no-plots")
    crf("features", "--features paper -o features.tsv")
    recipe = "--features paper --no-intercept --no-standardize --lam 2"
    done = crf("fit", f"--labels proposed.tsv -o model --no-plots --folds 2 {recipe}")
    assert re.search(r"treatment \d+ h / control \d+ h", done.out)
    crf("predict", "--model model -o genes.tsv")
    X, y = table("features.tsv"), table("proposed.tsv").label
    model = LassoCRF(2, fit_intercept=False, standardize=False).fit(X.loc[y.index], y)
    assert table("genes.tsv").to_numpy()[:, 1:] == pytest.approx(model.predict_proba(X), abs=1e-4)


def test_proposals_are_marked_drawn_and_fitted(crf, tmp_path):
    assert crf("propose", "-o proposed.xlsx --genes 40").code == 0
    proposed = pd.read_excel("proposed.xlsx")
    assert proposed.label.value_counts().to_dict() == {0: 20, 1: 10, 2: 10}
    assert set(proposed.source) == {"rule-labelled"}
    assert proposed.stands_for.sum() == pytest.approx(GENES, abs=20)
    assert pages(tmp_path / "proposed.xlsx.pdf") == 3
    done = crf("fit", "--labels proposed.xlsx -o model --folds 3")
    assert "40 of 40 genes are marked rule-labelled" in done.err
    assert pages(tmp_path / "model.pdf") == 3


def test_proposing_again_never_loses_corrections(crf, tmp_path):
    corrected = (tmp_path / "labels.tsv").read_text()
    for _ in range(2):
        crf("propose", "-o labels.tsv --no-plots")
    assert [file.read_text() for file in tmp_path.glob("labels.old*")] == [corrected]


def test_names_stay_text_from_table_to_labels_and_back(crf, tmp_path):
    replace(tmp_path / "expression.tsv", "gene0", r"=$\bad{$顾")
    assert crf("propose", "-o proposed.csv --genes 8").code == 0
    assert crf("fit", "--labels proposed.csv -o model --no-plots").code == 0
    for done in (crf("predict", "--model model"), crf("features")):
        assert all(line.startswith("'=") for line in done.out.splitlines()[1:])


def test_a_label_never_shown_is_never_given(crf, tmp_path):
    replace(tmp_path / "labels.tsv", "\t1\n", "\t\n")
    assert "0 genes have label 1" in crf("fit", "--labels labels.tsv -o model --no-plots").err
    crf("predict", "--model model -o genes.tsv")
    assert set(table("genes.tsv").label) == {0, 2}
    assert set(table("genes.tsv").p1) == {0}


def test_a_fit_that_did_not_converge_says_so_whenever_it_is_used(crf, monkeypatch):
    monkeypatch.setattr("piscan.crf.proximal.STEPS_PER_PATH", 200)
    done = crf("fit", "--labels labels.tsv -o model --no-plots --solver proximal --folds 2")
    assert "NOT CONVERGED" in done.out
    assert "did not converge" in done.err
    assert "did not converge" in crf("predict", "--model model").err


@pytest.mark.parametrize(
    ("command", "file", "old", "new", "message"),
    [
        (
            "fit",
            "labels.tsv",
            "gene0002\t",
            "gene0002\t-1",
            "line 3: gene 'gene0002' has label '-1",
        ),
        ("fit", "labels.tsv", "gene0002", "gene9999", "'gene9999' is not in the expression table"),
        ("fit", "labels.tsv", "gene0002", "GENE0001", "'GENE0001' is also on line 2"),
        ("fit", "samples.tsv", "control_6h_2", "other", "lacks the sample sheet's 'other'"),
        ("predict", "samples.tsv", "\t72h", "\t4d", "48 h, 72 h, but this design has"),
        ("predict", "samples.tsv", "\ttreatment", "\theat", "no condition is named 'treatment'"),
        ("predict", "samples.tsv", "\ttreatment", "\theat", "with --treatment"),
        ("predict", "samples.tsv", "condition", "strain", "--condition-column"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(crf, tmp_path, command, file, old, new, message):
    replace(tmp_path / file, old, new)
    done = crf(
        command, "-o out " + ("--labels labels.tsv" if command == "fit" else "--model model")
    )
    assert done.code == 1
    assert message in done.err.splitlines()[-1]
    assert not list(tmp_path.glob("*out*"))


def test_a_model_applies_to_other_names_and_units_of_the_same_design(crf, tmp_path):
    expected = crf("predict", "--model model").out
    replace(tmp_path / "samples.tsv", "\t72h", "\t3d")
    replace(tmp_path / "samples.tsv", "\ttreatment", "\theat")
    assert crf("predict", "--model model --treatment heat").out == expected


def test_a_table_is_not_silently_normalised_another_way_than_for_fitting(crf):
    crf("fit", "--labels labels.tsv -o model --no-plots --folds 2 --values normalised")
    assert "fitted with --values normalised" in crf("predict", "--model model").err
    assert crf("predict", "--model model --values normalised").code == 0


@pytest.mark.parametrize("damage", [lambda coefs: coefs[:, 1:], lambda coefs: coefs * np.nan])
def test_a_damaged_model_is_refused(crf, tmp_path, damage):
    with np.load("model", allow_pickle=False) as arrays:
        np.savez("damaged.npz", **{**arrays, "coefs": damage(arrays["coefs"])})
    assert "a damaged one" in crf("predict", "--model damaged.npz").err


@pytest.mark.parametrize("victim", ["expression.tsv", "samples.tsv", "model"])
def test_inputs_are_not_overwritten(crf, victim):
    assert crf("predict", f"--model model -o {victim}").code == 2


def test_predicting_imports_no_heavy_library(crf):
    code = "import sys; from piscan.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = f"crf predict {EXPERIMENT} --model model -o genes.tsv".split()
    modules = subprocess.check_output([sys.executable, "-c", code, *command], text=True).split()
    assert "piscan.crf.model" in modules
    assert not {"scipy", "sklearn", "pandas", "matplotlib"}.intersection(modules)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_gives_an_example_that_parses(cli, name):
    example = shlex.split(cli("crf", name, "--help").out.splitlines()[-1])
    assert example[:3] == ["piscan", "crf", name]
    assert (
        build_parser(example[1:]).parse_args(example[1:]).execute_crf is COMMANDS[name][0].execute
    )


@pytest.mark.parametrize(
    ("name", "options", "genes"),
    [
        ("fission/counts.tsv", "--condition-column strain --treatment mut", 7039),
        ("arabidopsis_nitrate/normalized_expression_nitrate_genes.tsv", "", 1426),
        ("ecoli_rpos_htseq", "--condition-column genotype --treatment wt", 4494),
    ],
)
def test_real_time_courses(cli, data, tmp_path, monkeypatch, name, options, genes):
    monkeypatch.chdir(tmp_path)
    sheet = data / "expression" / name.split("/")[0] / "samples.tsv"
    experiment = [data / "expression" / name, "--samples", sheet, *options.split()]
    for command in (
        "propose -o labels.tsv --no-plots",
        "fit --labels labels.tsv -o model --no-plots",
        "predict --model model -o genes.tsv",
    ):
        done = cli("crf", *command.split(), *experiment)
        assert (done.code, "warning" in done.err) == (0, False)
    predicted, proposed = table("genes.tsv").label, table("labels.tsv").label
    assert len(predicted) == genes
    assert (predicted[proposed.index] == proposed).groupby(proposed).mean().min() > 0.6
