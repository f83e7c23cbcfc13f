"""Genome-sized tables: finding the header, and reading the cells below it."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, islice
from operator import itemgetter

import numpy as np

from piscan.crf._rows import read_plain_rows
from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.sheets import (
    MAX_HEADER_ROW,
    SEPARATORS,
    decode,
    from_text,
    is_workbook,
    read_bytes,
    worksheets,
)

LARGEST = 1e30
SAMPLED_ROWS = 100
MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null"}
_DECIMAL_COMMA = re.compile(r"-?(\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+)")  # 1,234 could be thousands
_GROUPED = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_FILLER = b' \t,;"`'


class Table:
    """The rows below a header, the first of them on `line`."""

    def __init__(
        self, path: StrPath, header: list[str], rows: list[bytes], line: int, separator: str
    ) -> None:
        self.path, self.rows, self.separator = path, rows, separator
        self.lines = np.arange(len(rows)) + line
        filled = islice((row for row in rows if row.strip(_FILLER)), SAMPLED_ROWS)
        self.sample = [_trimmed(_split(row, separator)) for row in filled]
        if not self.sample:
            raise PiscanError(f"{path}: no rows of data")
        header = header or [""] * len(self.sample[0])
        lengths = [len(cells) for cells in self.sample if len(cells) > 1]
        if lengths.count(len(header) + 1) > len(lengths) / 2:
            header = ["", *header]  # R writes no heading above row names
        self.header = header

    def error(self, row: int, problem: str) -> PiscanError:
        return PiscanError(f"{self.path}: line {self.lines[row]}: {problem}")

    def read(self, text: list[int], numeric: list[int]) -> tuple[list[list[str]], np.ndarray]:
        """Columns of text, and columns of numbers with NaN where one is missing.

        Empty rows are dropped, and `lines` with them, so call this once.
        """
        texts = [[""] * len(self.rows) for _ in text]
        values = np.zeros((len(numeric), len(self.rows)))
        decimal = self._decimal_mark(numeric)
        others: Iterable[int] = range(len(self.rows))
        if decimal != self.separator:
            targets = np.full(len(self.header), len(numeric), np.intc)
            targets[numeric], targets[text] = np.arange(len(numeric)), -1 - np.arange(len(text))
            marks = (self.separator + decimal).encode()
            others = read_plain_rows(self.rows, marks, targets, texts, values)
        kept = np.ones(len(self.rows), bool)
        for row in others:
            if not (cells := self._cells(row)):
                kept[row] = False
                continue
            values[:, row] = [self._number(row, c, cells[c], decimal) for c in numeric]
            for column, found in zip(text, texts, strict=True):
                found[row] = cells[column]
        if (too_large := ((values > LARGEST) | (values < -LARGEST)).any(axis=0)).any():
            raise self.error(int(too_large.argmax()), f"a value is beyond ±{LARGEST:g}")
        if kept.all():
            return texts, values
        self.lines = self.lines[kept]
        return [list(compress(found, kept)) for found in texts], values.compress(kept, axis=1)

    def _cells(self, row: int) -> list[str]:
        """One for each heading, or none if the row is empty."""
        if not self.rows[row].strip(_FILLER):
            return []
        cells, width = _split(self.rows[row], self.separator), len(self.header)
        if len(cells) < width or len(_trimmed(cells)) > width:
            raise self.error(row, f"expected {width} cells, found {len(cells)}")
        return cells

    def _number(self, row: int, column: int, cell: str, decimal: str) -> float:
        if cell.lower() in MISSING:
            return math.nan
        try:
            # Beside decimal commas, a point marks thousands, and must not pass as a decimal.
            return float(cell if decimal == "." else cell.replace(".", "?").replace(",", "."))
        except ValueError:
            found = f"column {self.header[column]!r} has {cell[:40]!r}"
            raise self.error(
                row, f"{found}; expected a number like 1234{decimal}5, or NA"
            ) from None

    def _decimal_mark(self, numeric: list[int]) -> str:
        rows = range(0, len(self.rows), 1 + len(self.rows) // SAMPLED_ROWS)
        found = {cells[c]: row for row in rows if (cells := self._cells(row)) for c in numeric}
        if any(map(_DECIMAL_COMMA.fullmatch, found)):
            return ","
        # Counts with points between the thousands look like this, and would pass for fractions.
        long = [cell for cell in found if "." in cell or (cell.isdigit() and len(cell) > 3)]
        if long and all(map(_GROUPED.fullmatch, long)) and any(map(str.isdigit, found)):
            problem = f"is {long[0]} in thousands? Save the table without digit grouping"
            raise self.error(found[long[0]], problem)
        return "."


def find_table(path: StrPath, fit: Callable[[list[str]], float]) -> Table:
    """The table below the first row that fits as a header (1), or else the best (above 0)."""
    candidates = []
    for rows, separator in _readings(path):
        for line, row in enumerate(islice(rows, MAX_HEADER_ROW), 1):
            if header := _trimmed(_split(row, separator)):
                if (score := fit(header)) == 1:
                    return Table(path, header, rows[line:], line + 1, separator)
                candidates.append((score, header, rows, line, separator))
    if not candidates:
        raise PiscanError(f"{path}: no table in this file")
    score, header, rows, line, separator = max(candidates, key=itemgetter(0))
    if not score:
        raise PiscanError(
            f"{path}: no header names any sample of the sample sheet; "
            f"line {line} has: {', '.join(header)[:200]}"
        )
    return Table(path, header, rows[line:], line + 1, separator)


def headless_table(path: StrPath) -> Table:
    """A tab-separated file as a program wrote it."""
    rows, separator = next(_readings(path))
    return Table(path, [], rows, 1, separator)


def _readings(path: StrPath) -> Iterator[tuple[list[bytes], str]]:
    """The file's lines with each possible separator, or each worksheet as tab-separated lines."""
    content = read_bytes(path)
    if is_workbook(path):
        for cells in worksheets(path, content):
            width = max(map(len, cells), default=0)
            yield [_join(row + [""] * (width - len(row))) for row in cells], "\t"
        return
    if not content.isascii():
        decode(path, content)
    rows = content.removeprefix(b"\xef\xbb\xbf").splitlines()
    for separator in SEPARATORS:
        yield rows, separator


def _join(cells: list[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, delimiter="\t", lineterminator="").writerow(" ".join(c.split()) for c in cells)
    return line.getvalue().encode()


def _split(row: bytes, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([row.decode()], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell past csv's size limit, as a wrong separator can make
        cells = row.decode().split(separator)
    return [from_text(cell.strip()) for cell in cells]


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
