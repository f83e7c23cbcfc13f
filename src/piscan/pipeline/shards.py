"""Checks that calls tables can be merged. The merge itself is a scan that reads them as lanes."""

from codecs import BOM_UTF8
from collections.abc import Sequence

import numpy as np

from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.reads.compression import open_blocks
from piscan.reads.faults import BadInput
from piscan.reads.formats import text_format
from piscan.reads.source import Source
from piscan.scoring.model import PRETRAINED, load_model
from piscan.scoring.rows import COLUMNS
from piscan.sequences import MAX_LENGTH, MIN_LENGTH, Sequences

HEAD_BYTES = 2**16
SEQUENCE, SCORE = COLUMNS.index("sequence"), COLUMNS.index("score")


def model_of_tables(heads: Sequence[Source], requested: StrPath | None) -> StrPath:
    """A score depends on the sequence and the model alone, so the scores tell the model."""
    models = {name: load_model(name) for name in ([requested] if requested else PRETRAINED)}
    for head in heads:
        sequences, scores = _first_scores(head)
        models = {
            name: model
            for name, model in models.items()
            if np.allclose(model.first.probabilities(sequences), scores, atol=1e-3)
        }
        if not models:
            raise PiscanError(
                f"{head.name}: its scores come from another model; "
                "make every table with one model, and give it as --model"
            )
    return next(iter(models))


def _first_scores(source: Source) -> tuple[Sequences, list[float]]:
    with open_blocks(source, HEAD_BYTES) as blocks:
        head = next(blocks, bytes)()
        found = text_format(head.removeprefix(BOM_UTF8))
        if not found or found[0] != "calls table":
            raise BadInput("line 1 is not the header of a calls table")
    lines = head.decode(errors="replace").splitlines()
    rows = [line.split("\t") for line in lines[: -1 if len(head) >= HEAD_BYTES else None]]
    scored = [
        row
        for row in rows
        if len(row) > SCORE + 1
        and row[SCORE].replace(".", "", 1).isdecimal()
        and MIN_LENGTH <= len(row[SEQUENCE]) <= MAX_LENGTH
        and not row[SEQUENCE].strip("ACGT")
    ]
    return Sequences.from_strings(r[SEQUENCE] for r in scored), [float(r[SCORE]) for r in scored]
