"""The PseKNC vector of each record of a file, as a table."""

from collections.abc import Iterator

from piscan._records import Records
from piscan.files import StrPath
from piscan.output._rows import format_features
from piscan.output.table import block_output
from piscan.parallel import Turn, for_each
from piscan.pseknc import Composition
from piscan.reads.faults import MAX_RECORD_BYTES
from piscan.reads.options import ReadOptions
from piscan.reads.reader import open_reads
from piscan.reads.source import Source
from piscan.sequences import Sequences

VALUES_PER_BATCH = 2**18


def write_features(
    path: StrPath, output: StrPath, composition: Composition, threads: int
) -> tuple[int, int]:
    """Return how many rows were written, and how many of them have no vector."""
    names = composition.names()
    batch_rows = VALUES_PER_BATCH // len(names) + 1
    rows = blank = 0

    def batches() -> Iterator[Records]:
        for records in reader:
            yield from (records[i : i + batch_rows] for i in range(0, len(records), batch_rows))

    def write(records: Records, turn: Turn) -> None:
        nonlocal rows, blank
        has_vector, codes, offsets = records.encode(composition.min_length, MAX_RECORD_BYTES)
        vectors = composition.vectors(Sequences(codes, offsets))
        writer.write(format_features(records, has_vector.view("u1"), vectors), turn)
        with turn("tally"):
            rows += len(records)
            blank += len(records) - len(vectors)

    with (
        block_output(output, "\t".join(["name", *names]) + "\n") as writer,
        open_reads(Source.of(path), ReadOptions(kit="none", counts="none")) as reader,
    ):
        for_each(batches(), write, threads)
    return rows, blank
