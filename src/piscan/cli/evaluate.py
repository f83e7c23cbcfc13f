"""piscan evaluate."""

import argparse
import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from piscan.cli.train import add_training_options, chosen_recipe, class_files
from piscan.errors import UsageError
from piscan.files import STANDARD_STREAM, output_file, refuse_overwriting, text_output
from piscan.resources import cpu_budget
from piscan.scoring.model import load_model, model_path
from piscan.training.evaluation import Predictions, cross_validate, metrics, predict
from piscan.training.labelled import read_labelled
from piscan.training.roc import plot_roc

log = logging.getLogger(__name__)

EXAMPLE = "piscan evaluate --positive pirna.fa --negative other.fa --recipe paper --roc roc.png"
IMAGE_FORMATS = ("png", "svg", "pdf")


def configure(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser)
    parser.add_argument(
        "--model",
        metavar="default|paper|PATH",
        help="measure this model as it is, in place of cross-validating a recipe",
    )
    parser.add_argument("--json", metavar="FILE", help="write the figures as JSON; - is stdout")
    parser.add_argument(
        "--roc", type=_image_path, metavar="FILE", help="plot the ROC curves: .png, .svg or .pdf"
    )


def _image_path(text: str) -> Path:
    if Path(text).suffix[1:].lower() not in IMAGE_FORMATS:
        raise argparse.ArgumentTypeError(f"{text!r} does not end in .png, .svg or .pdf")
    return Path(text)


def execute(args: argparse.Namespace) -> None:
    paths = class_files(args)
    if args.model and (args.recipe or args.search):
        raise UsageError("--model is already fitted, so it does not go with --recipe or --search")
    model_file = model_path(args.model) if args.model else None
    refuse_overwriting([*paths.values(), model_file], [args.json, args.roc])
    with ExitStack() as outputs:  # opened first, so that a bad path does not waste a long run
        json_file = args.json and outputs.enter_context(text_output(args.json))
        roc_file = args.roc and outputs.enter_context(output_file(args.roc))
        if args.model:
            layers = predict(load_model(args.model), read_labelled(paths, for_training=False))
            log.info("these figures hold only for sequences that the model was not trained on")
        else:
            recipe, threads = chosen_recipe(args), cpu_budget(args.threads)
            layers = cross_validate(recipe, read_labelled(paths), args.seed, threads)
        if json_file:
            print(json.dumps(_report(layers), indent=2), file=json_file)
        if roc_file:
            plot_roc(layers, roc_file, args.roc.suffix[1:])
    if args.json != STANDARD_STREAM:
        with text_output(None) as out:
            out.writelines(_table(layers))


def _report(layers: list[Predictions]) -> dict[str, object]:
    named = {f"layer{number}": layer for number, layer in enumerate(layers, 1)}
    members = {
        key: {name: metrics(layer.truth, scores) for name, scores in layer.members.items()}
        for key, layer in named.items()
    }
    ensembles = {key: metrics(layer.truth, layer.ensemble) for key, layer in named.items()}
    return {**ensembles, "members": members}


def _table(layers: list[Predictions]) -> Iterator[str]:
    width = max(len(name) for layer in layers for name in ["classifier", *layer.members])
    yield f"layer  {'classifier':{width}}      Sn      Sp     Acc     MCC     AUC\n"
    for number, layer in enumerate(layers, 1):
        for name, scores in {"ensemble": layer.ensemble, **layer.members}.items():
            figures = "{sn:8.1%}{sp:8.1%}{acc:8.1%}{mcc:8.3f}{auc:8.3f}"
            yield f"{number:<7}{name:{width}}{figures.format_map(metrics(layer.truth, scores))}\n"
