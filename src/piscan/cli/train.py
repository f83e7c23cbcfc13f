"""piscan train, and the options that piscan evaluate shares with it."""

import argparse
import logging
import os
from pathlib import Path

from piscan.cli.options import Once, add_seed, add_threads
from piscan.errors import PiscanError, UsageError
from piscan.files import refuse_overwriting
from piscan.resources import cpu_budget
from piscan.scoring.model import save_model
from piscan.training import search
from piscan.training.labelled import Label, read_labelled
from piscan.training.recipes import RECIPES, Recipe

log = logging.getLogger(__name__)

EXAMPLE = "piscan train --positive pirna.fa --negative other.fa -o model.npz"
CLASSES = {
    Label.INSTRUCTING: "piRNAs that instruct deadenylation",
    Label.NON_INSTRUCTING: "piRNAs that do not",
    Label.POSITIVE: "piRNAs, in place of those two, for a first layer alone",
    Label.NEGATIVE: "sequences that are not piRNAs",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")


def execute(args: argparse.Namespace) -> None:
    paths, recipe = class_files(args), chosen_recipe(args)
    refuse_overwriting(paths.values(), [args.output])
    output = Path(args.output)
    # Found only when saving, this would waste a long run.
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise PiscanError(f"{output}: cannot write a file there")
    labelled = read_labelled(paths)
    save_model(recipe(labelled, args.seed, cpu_budget(args.threads)), args.output)
    log.info(f"trained on {len(labelled.labels):,} sequences; wrote {args.output}")


def add_training_options(parser: argparse.ArgumentParser) -> None:
    for label, meaning in CLASSES.items():
        parser.add_argument(
            f"--{label.name.lower().replace('_', '-')}", action=Once, metavar="FASTA", help=meaning
        )
    parser.add_argument("--recipe", choices=RECIPES, help="how to fit (default: default)")
    parser.add_argument(
        "--search",
        action="store_true",
        help="choose the paper recipe's members and votes anew, from 150 candidates per layer",
    )
    add_seed(parser)
    add_threads(parser)


def class_files(args: argparse.Namespace) -> dict[Label, str]:
    paths = {label: path for label in CLASSES if (path := getattr(args, label.name.lower()))}
    if set(paths) not in ({Label.POSITIVE, Label.NEGATIVE}, set(Label) - {Label.POSITIVE}):
        raise UsageError(
            "give --negative, and either --positive or both --instructing and --non-instructing"
        )
    return paths


def chosen_recipe(args: argparse.Namespace) -> Recipe:
    if not args.search:
        return RECIPES[args.recipe or "default"]
    if args.recipe not in (None, "paper"):
        raise UsageError("--search goes only with --recipe paper")
    return search.fit
