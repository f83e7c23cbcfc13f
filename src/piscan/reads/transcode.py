"""SAM and CRAM reach our BAM parser through pysam, in a process of its own.

That keeps htslib's environment, messages and crashes out of the caller's process. The pipes are
small, so the process works only while a thread of ours waits for it, within the CPU budget.
"""

import io
import os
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
from piscan.reads.compression import Block
from piscan.reads.faults import BadInput
from piscan.reads.source import Tap

CONVERTER = Path(__file__).with_name("to_bam.py")
CRAM_END_BYTES = 38


@contextmanager
def as_bam(
    format_name: str, blocks: Iterator[Block], reference: StrPath | None, block_size: int
) -> Iterator[Iterator[Block]]:
    with ExitStack() as cleanup:
        arguments = [_indexable(reference, cleanup)] if reference and format_name == "CRAM" else []
        messages = cleanup.enter_context(tempfile.TemporaryFile())
        converter = subprocess.Popen(
            [sys.executable, "-c", CONVERTER.read_text("utf-8"), *arguments],
            bufsize=0,
            cwd="/",  # so that no file in the user's folder can shadow a module
            env={**os.environ, "REF_PATH": os.devnull},  # so that no reference is downloaded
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
                yield from compression.blocks(output, format_name, block_size)
            except BadInput:
                if converter.wait() == 0:
                    raise
            if converter.wait() == 0:
                feeder.join()
            if failures:
                raise failures[0]
            if converter.returncode:
                messages.seek(0)
                raise BadInput(_explain(format_name, messages.read().decode(errors="replace")))

        yield converted(io.BufferedReader(Tap(converter.stdout, format_name)))


def _indexable(reference: StrPath, cleanup: ExitStack) -> str:
    """htslib writes an index beside a reference that has none, where we may have no right to."""
    path = Path(reference).absolute()
    path.open("rb").close()
    if not Path(f"{path}.fai").exists():
        link = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / path.name
        link.symlink_to(path)
        return str(link)
    return str(path)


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


def _explain(format_name: str, messages: str) -> str:
    lines = messages.strip().splitlines() or ["the converter was killed"]
    causes = [line.partition("] ")[2] for line in lines if line.startswith("[E::")]
    if format_name == "CRAM" and any("ref" in cause.lower() for cause in causes):
        return f"give --reference the FASTA that this CRAM was written against ({causes[0]})"
    if any("no SQ lines" in cause for cause in causes):
        return "this SAM has lost its header; `samtools view -h` keeps it"
    return f"{lines[-1]}: not valid {format_name}" + (f" ({causes[0]})" if causes else "")
