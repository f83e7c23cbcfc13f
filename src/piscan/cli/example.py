import argparse
import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from piscan import example as library
from piscan.crf import example as time_course
from piscan.errors import PiscanError
from piscan.files import output_file

EXAMPLE = "piscan example demo"

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it does not exist")


def execute(args: argparse.Namespace) -> None:
    with TemporaryDirectory() as scratch:
        library.write_example(Path(scratch))
        time_course.write_example(Path(scratch))
        files = {args.folder / path.name: path.read_bytes() for path in Path(scratch).iterdir()}
    for path, content in files.items():  # users have a reads.bam and a samples.tsv of their own
        if path.exists() and (path.stat().st_size != len(content) or path.read_bytes() != content):
            raise PiscanError(f"{path}: another file has this name; choose an empty folder")
    args.folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        with output_file(path) as file:
            file.write(content)
    log.info(f"wrote {', '.join(sorted(path.name for path in files))} in {args.folder}")
