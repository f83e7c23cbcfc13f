import argparse
from contextlib import ExitStack
from dataclasses import replace

from piscan.cli import run, scan_options
from piscan.pipeline.shards import model_of_tables
from piscan.reads.source import Source

EXAMPLE = "piscan merge lane1.tsv lane2.tsv -o calls.tsv"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="CALLS", help="tables from `piscan run`")
    run.add_outputs(parser)
    scan_options.add_calling(parser)
    scan_options.add_resources(parser)


def execute(args: argparse.Namespace) -> None:
    settings = scan_options.settings_from(args)
    with ExitStack() as stack:
        previews = [stack.enter_context(Source.of(path).previewed()) for path in args.inputs]
        model = model_of_tables([head for head, _ in previews], args.model)
        # A file stays a path, so that it is guarded from being overwritten.
        pairs = zip(args.inputs, previews, strict=True)
        args.inputs = [path if head is whole else whole for path, (head, whole) in pairs]
        run.scan_and_write(args, replace(settings, model=model))
