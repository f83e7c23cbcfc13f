"""SAM and CRAM reach our BAM parser through pysam's samtools, in a process of its own.

That keeps htslib's environment, messages and crashes out of the caller's process. The pipes are
small, so the process works only while a thread of ours waits for it, within the CPU budget.
"""

import io
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from piscan.files import StrPath
from piscan.reads import compression
from piscan.reads._bam import BamParser
from piscan.reads.compression import Block
from piscan.reads.faults import BadInput
from piscan.reads.options import ReadOptions
from piscan.reads.source import Tap

CONVERTER = "import sys, pysam; pysam.view(*sys.argv[1:], '-', catch_stdout=False)"
# Every field but mates, mapping quality and base qualities, which then need not be decoded.
CRAM_OPTIONS = ["--input-fmt-option=required_fields=0x1a2f", "--input-fmt-option=decode_md=0"]
CRAM_END_BYTES = 38


class _Unconverted(Exception):
    """The converter failed. Where, is known only once all that it wrote has been parsed."""


def decoding_threads(format_name: str, threads: int) -> int:
    """How many of the budget's threads go to the converter, which fewer than two would not help."""
    return threads // 2 if format_name == "CRAM" and threads >= 4 else 0


@contextmanager
def as_bam(
    format_name: str,
    blocks: Iterator[Block],
    parser: BamParser,
    options: ReadOptions,
    threads: int,
) -> Iterator[Iterator[Block]]:
    """The blocks to give to `parser`."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        arguments = ["-u", "--no-PG", f"-@{threads}"]
        if format_name == "CRAM":
            arguments += CRAM_OPTIONS
            if options.reference:
                arguments += ["-T", _indexable(options.reference, folder)]
        messages = cleanup.enter_context(tempfile.TemporaryFile())
        converter = subprocess.Popen(
            [sys.executable, "-c", CONVERTER, *arguments],
            bufsize=0,
            cwd=folder,  # so that no file in the user's folder can shadow a module
            # With this REF_PATH no reference is downloaded.
            env={**os.environ, "REF_PATH": os.devnull, "TMPDIR": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
        )
        assert converter.stdin and converter.stdout
        cleanup.enter_context(converter.stdout)
        cleanup.callback(converter.wait)
        cleanup.callback(converter.kill)
        failures: list[Exception] = []
        feeding = (format_name, blocks, converter.stdin, failures)
        feeder = threading.Thread(target=_feed, args=feeding, daemon=True)
        feeder.start()

        def converted(output: IO[bytes]) -> Iterator[Block]:
            try:
                yield from compression.blocks(output, format_name, options.chunk_bytes)
            except BadInput:
                if converter.wait() == 0:
                    raise
            if converter.wait() == 0:
                feeder.join()
            if failures:
                raise failures[0]
            if converter.returncode:
                raise _Unconverted

        try:
            yield converted(io.BufferedReader(Tap(converter.stdout, format_name)))
        except _Unconverted:
            messages.seek(0)
            said = messages.read().decode(errors="replace")
            raise BadInput(_explain(format_name, said, parser.records)) from None


def _indexable(reference: StrPath, folder: Path) -> str:
    """htslib writes an index beside a reference that has none, where we may have no right to."""
    path = Path(reference).absolute()
    path.open("rb").close()
    if Path(f"{path}.fai").exists():
        return str(path)
    link = folder / "reference"
    link.symlink_to(path)
    return str(link)


def _feed(format_name: str, blocks: Iterator[Block], pipe: IO[bytes], failures: list) -> None:
    with pipe, suppress(BrokenPipeError):
        try:
            version, tail = b"", b""
            for block in blocks:
                data = block()
                version, tail = version or data[4:6], (tail + data)[-CRAM_END_BYTES:]
                unsent = memoryview(data)
                while unsent:
                    unsent = unsent[pipe.write(unsent) :]
            if format_name == "CRAM" and version >= b"\2\1" and b"EOF" not in tail:
                raise BadInput("the file is cut short: the container that marks its end is missing")
        except BrokenPipeError:
            raise
        except Exception as error:
            failures.append(error)


def _explain(format_name: str, messages: str, records: int) -> str:
    if "SamtoolsError" not in messages:
        return f"the {format_name} converter was killed, perhaps for lack of memory"
    # samtools complains of a missing index even when it needs none.
    causes = re.findall(r"^\[E::(?!cram_index_load)\w+\] (.*)", messages, re.MULTILINE)
    if format_name == "CRAM" and any("ref" in cause.lower() for cause in causes):
        return f"give --reference the FASTA that this CRAM was written against ({causes[0]})"
    if any("no SQ lines" in cause for cause in causes):
        return "this SAM has lost its header; `samtools view -h` keeps it"
    place = "the header" if "read the header" in messages else f"record {records + 1:,}"
    return f"{place}: not valid {format_name}" + (f" ({causes[0]})" if causes else "")
