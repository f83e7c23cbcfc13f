"""Finds the command, runs it, and turns every failure into one line and an exit code."""

import argparse
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from piscan import __version__
from piscan.errors import PiscanError, UsageError

# Each is a module here with EXAMPLE, configure(parser) and execute(args).
COMMANDS = {
    "run": "find the piRNAs in one library",
    "batch": "scan many libraries and build their count matrix",
    "merge": "join the calls tables of one library's lanes or shards",
    "serve": "open a web page to paste or upload sequences to",
    "example": "write a simulated library and expression table to try things on",
    "features": "write the PseKNC vector of each sequence",
    "train": "fit a model to labelled sequences",
    "evaluate": "measure a recipe or a model on labelled sequences",
    "crf": "classify genes in a two-condition time course",
}

log = logging.getLogger("piscan")


class Terminated(BaseException):
    """SIGTERM or SIGHUP, raised so that everything cleans up as it does for Ctrl-C."""


def build_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="piscan",
        description="Find piRNAs in small-RNA sequencing reads.",
        epilog="example: piscan run reads.bam -o calls.tsv",
    )
    parser.add_argument("--version", action="version", version=f"piscan {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if name in argv[:1]:  # importing the others would slow every start
            module = import_module(f"piscan.cli.{name}")
            command.epilog = f"example:\n  {module.EXAMPLE}"
            command.set_defaults(execute=module.execute)
            module.configure(command)
    return parser


def main(argv: Sequence[str]) -> int:
    handler = logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        args = build_parser(argv).parse_args(argv)
        args.execute(args)
    except UsageError as error:
        return _fail(str(error), 2)
    except PiscanError as error:
        return _fail(str(error), 1)
    except BrokenPipeError:  # as after `| head`: the reader has what it wanted
        return 1
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        return _fail("out of memory", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)
    except Terminated as stop:
        return _fail("terminated", 128 + stop.args[0])
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
    return 0


def _fail(message: str, exit_code: int) -> int:
    log.error("piscan: error: %s", " ".join(message.splitlines()))
    return exit_code


def _terminate(number: int, _frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # a second signal must not cut the clean-up short
    raise Terminated(number)


def console_main() -> NoReturn:
    # BLAS starts a busy thread per core when loaded, before threadpoolctl can limit it.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, _terminate)
    gc.set_threshold(50_000)  # most objects come from imports, and are never garbage
    code = main(sys.argv[1:])
    gc.freeze()  # nor need they be searched on the way out
    sys.exit(code)
