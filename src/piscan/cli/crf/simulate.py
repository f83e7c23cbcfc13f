"""`piscan crf simulate`"""

import argparse
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from piscan.cli.crf import common
from piscan.cli.options import add_seed, add_threads, positive_integer
from piscan.crf.published import ERROR_RATES, PERCENTILES
from piscan.crf.scenarios import KEEP_RATES, SCENARIOS, SIGNAL_FEATURES
from piscan.files import text_output
from piscan.progress import progress
from piscan.resources import cpu_budget

if TYPE_CHECKING:
    from piscan.crf.simulation import Results

log = logging.getLogger(__name__)

EXAMPLE = "piscan crf simulate --repeats 20"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repeats", type=positive_integer, default=200, metavar="N", help="default: 200"
    )
    parser.add_argument(
        "--keep-rates",
        type=common.fraction,
        nargs=3,
        default=KEEP_RATES,
        metavar=("P0", "P1", "P2"),
        help="the chance that a gene of each class keeps its label (default: 0.948 0.985 0.976)",
    )
    common.add_solver(parser)
    add_seed(parser)
    add_threads(parser)


def execute(args: argparse.Namespace) -> None:
    from piscan.crf.simulation import simulate

    options = (args.keep_rates, args.repeats, args.seed, args.solver, cpu_budget(args.threads))
    with progress("simulating", "repeats", len(SCENARIOS) * args.repeats) as advance:
        results = {scenario.name: simulate(scenario, *options, advance) for scenario in SCENARIOS}
    with text_output(None) as file:
        file.write(
            f"Table 1. Error rates on fresh test sets: mean (SD) of {args.repeats} repeats\n"
        )
        file.write(_error_rates(results))
        for number, (scenario, models) in enumerate(results.items(), 2):
            file.write(f"\nTable {number}. Scenario {scenario}: 2.5th and 97.5th percentiles\n")
            file.write(_percentiles(scenario, models))
    for scenario, models in results.items():
        for name, result in models.items():
            if failed := (~result.converged).sum():
                log.warning(f"warning: {failed} {name} fits of {scenario} did not converge")


def _error_rates(results: dict[str, dict[str, "Results"]]) -> str:
    measures = ("r1", "r2", "r", "recall", "paper r1", "paper r2", "paper r")
    rows: list[Sequence[str]] = [("scenario", "model", "lambda", *measures)]
    for scenario, models in results.items():
        for name, paper in ERROR_RATES[scenario].items():
            result = models[name]
            defined = (rates[~np.isnan(rates)] for rates in result.rates.values())
            ours = [f"{r.mean():.3f} ({r.std():.3f})" if len(r) else "NA" for r in defined]
            theirs = [f"{mean:.3f} ({sd:.3f})" for mean, sd in np.reshape(paper, (-1, 2))]
            rows.append((scenario, name, f"{result.lam:.3f}" if result.lam else "", *ours, *theirs))
    return common.columns(rows, "<<>>>>>>>>")


def _percentiles(scenario: str, models: dict[str, "Results"]) -> str:
    def ranges(limits: Sequence[float] | np.ndarray) -> list[str]:
        return [f"{low:.3f} {high:6.3f}" for low, high in np.reshape(limits, (-1, 2)).round(3) + 0]

    thetas = (f"theta {feature + 1}" for feature in range(SIGNAL_FEATURES))
    rows = [("label", "model", *thetas, "noise features")]
    for label in range(3):
        for name, paper in PERCENTILES[scenario].items():
            signal, noise = np.hsplit(models[name].coefs[:, label], [SIGNAL_FEATURES])
            limits = np.percentile(signal, [2.5, 97.5], axis=0).T
            selected = np.count_nonzero(noise, axis=1).mean()
            rows.append((str(label), name, *ranges(limits), f"{selected:.1f}"))
            rows.append(("", "  paper", *ranges(paper[label]), ""))
    return common.columns(rows, "<<>>>>>>")
