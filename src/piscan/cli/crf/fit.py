"""`piscan crf fit`"""

import argparse
import json
import logging
from typing import Any

from piscan.cli.crf import common
from piscan.cli.options import add_seed, positive_integer
from piscan.errors import UsageError
from piscan.files import STANDARD_STREAM, text_output

log = logging.getLogger(__name__)

EXAMPLE = f"piscan crf fit {common.DEMO} --labels demo/labels.tsv -o demo/crf.model"
FEW_GENES = 10


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_experiment(parser)
    add = parser.add_argument
    add("--labels", required=True, metavar="SHEET", help="columns: gene, label (0, 1 or 2)")
    add("-o", "--output", required=True, metavar="MODEL")
    add("--json", metavar="FILE", help="the printed results, for scripts")
    common.add_plots(parser, "the coefficient path, cross-validation and the top genes")
    common.add_feature_set(parser)
    add(
        "--lam",
        "--lambda",
        type=common.number(lambda value: value > 0, "above 0"),
        metavar="L",
        help="the penalty, on the paper's scale (default: chosen by cross-validation)",
    )
    add(
        "--balance",
        type=common.fraction,
        metavar="B",
        help="0 weighs every gene alike, 1 every label (default: 0.5, or 0 with --lam)",
    )
    add("--no-intercept", action="store_true", help="as in the paper")
    add("--no-standardize", action="store_true", help="as in the paper")
    common.add_solver(parser)
    add("--folds", type=positive_integer, default=10, metavar="N", help="default: 10")
    add_seed(parser)


def execute(args: argparse.Namespace) -> None:
    from piscan.crf.labels import LABELS, read_labels
    from piscan.crf.problem import Settings
    from piscan.crf.scores import not_converged
    from piscan.crf.selection import default_balance
    from piscan.crf.training import train

    plots = common.plots_path(args)
    if args.output == STANDARD_STREAM:
        raise UsageError("the model needs a file: standard output is for the results")
    curves = common.read_curves(args, [args.output, plots, args.json], args.labels)
    labelled = read_labels(args.labels, curves.genes)
    settings = Settings(
        fit_intercept=not args.no_intercept,
        standardize=not args.no_standardize,
        balance=default_balance(args.lam) if args.balance is None else args.balance,
        solver=args.solver,
        stands_for=labelled.stands_for if args.lam is None or args.balance is not None else 1,
    )
    training = train(curves, labelled, args.features, settings, args.lam, args.folds, args.seed)
    model, summary = training.model, training.summary()

    if plots:
        from piscan.crf.gene_plots import draw_top_genes
        from piscan.crf.training_plots import draw_training

        with common.plot_pages(plots) as pages:
            draw_training(pages, training)
            draw_top_genes(pages, curves, model.probabilities(curves))
    if args.json:
        with text_output(args.json) as file:
            print(json.dumps(summary, indent=2), file=file)
    model.save(args.output)
    if args.json != STANDARD_STREAM:
        with text_output(None) as file:
            file.write(_report(summary))

    for label in LABELS:
        if (size := (labelled.labels == label).sum()) < FEW_GENES:
            outlook = "too few to learn it well" if size else "the model will never give it"
            log.warning(f"warning: {size} genes have label {label}: {outlook}")
    if labelled.by_rule:
        log.info(
            f"{labelled.by_rule} of {len(labelled.genes)} genes are marked rule-labelled: "
            "for them, precision and recall measure agreement with the rule"
        )
    for found in summary["classes"]:
        if found["recall"] == 0:
            log.warning(f"warning: cross-validation found no gene of label {found['label']}")
    if model.violation is not None:
        log.warning(f"warning: {not_converged(model.lam, model.violation)}")


def _report(summary: dict[str, Any]) -> str:
    def rate(value: float | None) -> str:
        return "NA" if value is None else f"{value:.3f}"

    classes = [
        (str(c["label"]), c["meaning"], str(c["genes"]), rate(c["precision"]), rate(c["recall"]))
        for c in summary["classes"]
    ]
    features = [
        (str(f["label"]), f["feature"], f"{f['coefficient']:.4g}", f"{f['per_sd']:.3f}")
        for f in summary["features"]
    ]
    state = "" if summary["converged"] and summary["folds_converged"] else " (NOT CONVERGED)"
    return (
        f"Cross-validation at lambda {summary['lam']:.4g}{state}\n"
        + common.columns([("label", "meaning", "genes", "precision", "recall"), *classes], "<<>>>")
        + "\nSelected features, strongest first\n"
        + common.columns([("label", "feature", "coefficient", "per SD"), *features], "<<>>")
    )
