"""`piscan crf features`"""

import argparse

from piscan.cli.crf import common

EXAMPLE = f"piscan crf features {common.DEMO} -o demo/features.tsv"


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_experiment(parser)
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="default: stdout")
    common.add_feature_set(parser)


def execute(args: argparse.Namespace) -> None:
    from piscan.crf.results import write_features

    write_features(args.output, common.read_curves(args, [args.output]), args.features)
