"""`piscan crf features`"""

import argparse
from itertools import chain

from piscan.cli.crf import common
from piscan.sheets import as_text, write_sheet

EXAMPLE = f"piscan crf features {common.DEMO} -o demo/features.tsv"


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_experiment(parser)
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="default: stdout")
    common.add_feature_set(parser)


def execute(args: argparse.Namespace) -> None:
    from piscan.crf.features import feature_matrix

    curves = common.read_curves(args, [args.output])
    names, X = feature_matrix(curves, args.features)
    rows = ([as_text(gene), *row.tolist()] for gene, row in zip(curves.genes, X, strict=True))
    write_sheet(args.output, chain([["gene", *map(as_text, names)]], rows))
