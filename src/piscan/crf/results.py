"""Tables with a row of numbers for every gene: its features, or its label and probabilities.

Python takes longer to format these numbers one by one than piscan takes for all the rest.
"""

import csv
import io
from collections.abc import Callable, Iterable
from itertools import chain

import numpy as np
import orjson

from piscan.crf.curves import Curves
from piscan.crf.features import feature_matrix, feature_names
from piscan.crf.model import GENES_AT_A_TIME
from piscan.files import StrPath, text_output
from piscan.sheets import as_text, is_workbook, separator_for, write_sheet

DECIMALS = 8
CELLS_AT_A_TIME = 2**19


def write_features(path: StrPath, curves: Curves, feature_set: str) -> None:
    names = feature_names(curves.design, feature_set)
    parts = curves.parts(CELLS_AT_A_TIME // len(names) + 100)
    _write(path, names, ((p.genes, feature_matrix(p, feature_set)) for p in parts), _exact_cells)


def write_predictions(path: StrPath, genes: list[str], probabilities: np.ndarray) -> None:
    numbers = np.vstack([probabilities.argmax(axis=0), probabilities]).T
    spans = (slice(i, i + GENES_AT_A_TIME) for i in range(0, len(genes), GENES_AT_A_TIME))
    parts = ((genes[span], numbers[span]) for span in spans)
    _write(path, ["label", "p0", "p1", "p2"], parts, _prediction_cells)


def _write(
    path: StrPath,
    headings: list[str],
    parts: Iterable[tuple[list[str], np.ndarray]],
    cells_of: Callable[[np.ndarray, bytes], list[bytes]],
) -> None:
    """`cells_of` gives each row of numbers as text, with the separator before each."""
    header = ["gene", *map(as_text, headings)]
    if is_workbook(path):
        pairs = chain.from_iterable(zip(*part, strict=True) for part in parts)
        write_sheet(path, chain([header], ([as_text(gene), *row.tolist()] for gene, row in pairs)))
        return
    separator = separator_for(path)
    with text_output(path) as file:
        file.buffer.write(_lines([header], separator))
        for genes, numbers in parts:
            names = "\n".join(map(as_text, genes)).encode()
            if separator.encode() in names or b'"' in names:
                names = _lines(zip(map(as_text, genes)), separator)
            pieces = [b"\n"] * (3 * len(genes))
            pieces[::3], pieces[1::3] = names.splitlines(), cells_of(numbers, separator.encode())
            file.buffer.write(b"".join(pieces))


def _lines(rows: Iterable[Iterable[str]], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _exact_cells(numbers: np.ndarray, separator: bytes) -> list[bytes]:
    """The shortest digits that read back as the same numbers, which must be finite."""
    arrays = (orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY) for row in numbers)
    separators = bytes.maketrans(b"[,", separator * 2)
    return [array[:-1].translate(separators) for array in arrays]


def _prediction_cells(numbers: np.ndarray, separator: bytes) -> list[bytes]:
    """A one-digit label, then each probability as f"{p:.8f}" would give it."""
    cell = separator + b"0." + b"0" * DECIMALS
    zeros = np.frombuffer(separator + b"0" + cell * (numbers.shape[1] - 1), np.uint8)
    text = np.tile(zeros, (len(numbers), 1))
    text[:, 1] += numbers[:, 0].astype(np.uint8)
    rest = np.rint(numbers[:, 1:] * 10**DECIMALS).astype(np.uint32)
    for place in (*range(len(cell) - 1, 2, -1), 1):
        higher = rest // 10
        text[:, 2 + place :: len(cell)] += (rest - 10 * higher).astype(np.uint8)
        rest = higher
    return text.view(f"S{len(zeros)}").ravel().tolist()
