"""`piscan crf predict`"""

import argparse
import logging

from piscan.cli.crf import common
from piscan.errors import PiscanError

log = logging.getLogger(__name__)

EXAMPLE = f"piscan crf predict {common.DEMO} --model demo/crf.model -o demo/genes.tsv"


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_experiment(parser)
    parser.add_argument("--model", required=True, metavar="MODEL", help="from piscan crf fit")
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="default: stdout")
    parser.add_argument(
        "--plots",
        type=common.pdf_name,
        metavar="FILE.pdf",
        help="draw the top genes of labels 1 and 2",
    )


def execute(args: argparse.Namespace) -> None:
    from piscan.crf.labels import meanings
    from piscan.crf.model import load_model
    from piscan.crf.results import write_predictions
    from piscan.crf.scores import not_converged

    model = load_model(args.model)
    named = (args.treatment, args.control)
    samples = common.read_design(args, *(named if any(named) else model.design.conditions))
    model.check_applies_to(samples.design, args.samples)
    curves = common.read_curves(args, [args.output, args.plots], args.model, samples)
    if args.values == "auto" and curves.kind != model.values:
        raise PiscanError(
            f"{args.table}: its values look like {curves.kind!r}, but the model was fitted with "
            f"--values {model.values}; say with --values which these are"
        )
    probabilities = model.probabilities(curves)
    labels = probabilities.argmax(axis=0)

    if args.plots:
        from piscan.crf.gene_plots import draw_top_genes

        with common.plot_pages(args.plots) as pages:
            draw_top_genes(pages, curves, probabilities)
    write_predictions(args.output, curves.genes, probabilities)
    for label, meaning in enumerate(meanings(curves.design)):
        log.info(f"label {label}, {meaning}: {(labels == label).sum():,} genes")
    if model.violation is not None:
        log.warning(f"warning: {args.model}: {not_converged(model.lam, model.violation)}")
