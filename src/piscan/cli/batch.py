import argparse
import shlex
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from piscan.batch.driver import run_batch
from piscan.batch.engines import DASK_WORKER_BYTES, PARENT_BYTES, Engine, run_locally
from piscan.batch.plan import FILES, Plan
from piscan.batch.samples import read_samples
from piscan.cli import scan_options
from piscan.cli.options import positive_integer
from piscan.errors import PiscanError, UsageError
from piscan.pipeline.settings import MIB, MIN_MEMORY
from piscan.resources import cpu_budget, memory_budget
from piscan.scoring.model import PRETRAINED

EXAMPLE = "piscan batch samples.tsv -o results"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sheet",
        type=Path,
        metavar="SAMPLES",
        help="a table with the columns sample and path; rows with one name are its lanes",
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a rerun resumes here"
    )
    parser.add_argument(
        "--min-count",
        type=positive_integer,
        default=1,
        metavar="N",
        help="leave out of the count matrix sequences with fewer reads in all (default: 1)",
    )
    scan_options.add_resources(parser)
    scan_options.add_reading(parser)
    scan_options.add_calling(parser)

    group = parser.add_argument_group(
        "many machines (with --dask or --slurm, --threads and --memory are for each sample)"
    )
    route = group.add_mutually_exclusive_group()
    route.add_argument("--task", type=_task, metavar="I/N", help="be task I of a job array of N")
    route.add_argument("--gather", action="store_true", help="compare what a job array scanned")
    route.add_argument("--dask", metavar="ADDRESS", help="use a running Dask scheduler")
    route.add_argument(
        "--slurm", type=positive_integer, metavar="JOBS", help="submit up to this many worker jobs"
    )
    group.add_argument(
        "--sbatch",
        type=shlex.split,
        metavar="OPTIONS",
        help="for --slurm's jobs, as in --sbatch='--partition=short --time=4:00:00'",
    )
    group.add_argument(
        "--interface", metavar="NAME", help="the network that --slurm's jobs connect on, as in ib0"
    )


def execute(args: argparse.Namespace) -> None:
    if (args.sbatch or args.interface) and not args.slurm:
        raise UsageError("--sbatch and --interface go with --slurm")
    for name in (*FILES, "tmp_dir"):  # workers start in other folders
        if (path := getattr(args, name)) and not (name == "model" and path in PRETRAINED):
            setattr(args, name, str(Path(path).absolute()))
    settings = scan_options.settings_from(args)
    plan = Plan(
        args.sheet, args.output.resolve(), read_samples(args.sheet), settings, args.min_count
    )
    samples = plan.samples[args.task or slice(None)]
    run_batch(plan, _engine(args, plan), samples, scan=not args.gather, compare=not args.task)


def _engine(args: argparse.Namespace, plan: Plan) -> AbstractContextManager[Engine]:
    settings = plan.settings
    memory = memory_budget(settings.memory)
    least = MIN_MEMORY + (DASK_WORKER_BYTES if args.slurm else PARENT_BYTES)
    if settings.memory and memory < least:
        raise UsageError(f"this batch needs at least {least // MIB}M of memory")
    try:
        if args.dask:
            from piscan.batch.cluster import dask_engine

            return dask_engine(args.dask, settings)
        if args.slurm:
            from piscan.batch.slurm import slurm_engine

            logs = plan.folder / ".slurm"
            return slurm_engine(args.slurm, args.sbatch or [], args.interface, settings, logs)
    except ImportError as error:
        raise PiscanError(
            f"{error.name} is not installed; in piscan's checkout, run pip install '.[cluster]'"
        ) from error
    return nullcontext(partial(run_locally, cpu_budget(settings.threads), memory))


def _task(text: str) -> slice:
    task, _, tasks = text.partition("/")
    if not (task.isdecimal() and tasks.isdecimal() and 1 <= int(task) <= int(tasks)):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, as in 3/20")
    return slice(int(task) - 1, None, int(tasks))
