import argparse
from dataclasses import replace

from piscan.cli import run, scan_options
from piscan.pipeline.shards import model_of_tables

EXAMPLE = "piscan merge lane1.tsv lane2.tsv -o calls.tsv"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="CALLS", help="tables from `piscan run`")
    run.add_outputs(parser)
    scan_options.add_calling(parser)
    scan_options.add_resources(parser)


def execute(args: argparse.Namespace) -> None:
    model = model_of_tables(args.inputs, args.model)
    run.scan_and_write(args, replace(scan_options.settings_from(args), model=model))
