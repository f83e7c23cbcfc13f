"""Genome-sized tables: find the header, check each row's length, and let pandas read the cells."""

import csv
import io
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
from xopen import xopen

from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.sheets import MAX_HEADER_ROW, SEPARATORS, decode, from_text, is_workbook, worksheets

MISSING = ["", "-", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]
_DECIMAL_COMMA = re.compile(r"-?(\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+)")  # 1,234 could be thousands
_FILLER = b' \t,;"`'


class Table:
    """The rows below a header. Each has as many cells as the header does."""

    def __init__(
        self, path: StrPath, header: list[str], rows: list[bytes], line: int, separator: str
    ) -> None:
        self.path, self.separator = path, separator
        filled = [place for place, row in enumerate(rows) if row.strip(_FILLER)]
        if not filled:
            raise PiscanError(f"{path}: no rows of data")
        self.rows = [rows[place] for place in filled]
        self.lines = np.array(filled) + line

        sample = [_trimmed(_split(row, separator)) for row in self.rows[:MAX_HEADER_ROW]]
        header = header or [""] * len(sample[0])
        if sum(len(cells) == len(header) + 1 for cells in sample) > len(sample) / 2:
            header = ["", *header]  # R writes no heading above row names
        self.header = header
        self._check_lengths()
        commas = any(_DECIMAL_COMMA.fullmatch(cell) for cells in sample for cell in cells[1:])
        self.decimal = "," if commas else "."

    def error(self, row: int, problem: str) -> PiscanError:
        return PiscanError(f"{self.path}: line {self.lines[row]}: {problem}")

    def read(self, text: list[int], numeric: list[int]) -> tuple[list[list[str]], np.ndarray]:
        """Text columns, and a matrix of values that are NaN if missing and otherwise 0 or more."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # _numbers sorts it out
                frame = pd.read_csv(
                    io.BytesIO(b"\n".join(self.rows)),
                    sep=self.separator,
                    decimal=self.decimal,
                    header=None,
                    usecols=[*text, *numeric],
                    dtype=dict.fromkeys(text, object),
                    na_values=dict.fromkeys(numeric, MISSING),
                    keep_default_na=False,
                    skipinitialspace=True,
                )
        except pd.errors.ParserError:
            frame = pd.DataFrame()
        if len(frame) != len(self.rows):
            row = next((i for i, row in enumerate(self.rows) if row.count(b'"') % 2), 0)
            raise self.error(row, "a quotation mark is not closed")
        values = np.empty((len(frame), len(numeric)), order="F")
        for place, column in enumerate(numeric):
            values[:, place] = self._numbers(frame[column], self.header[column])
        return [[from_text(cell.strip()) for cell in frame[c].tolist()] for c in text], values

    def _check_lengths(self) -> None:
        separator, width = self.separator.encode(), len(self.header)
        for place, row in enumerate(self.rows):
            if row.count(separator) != width - 1:
                cells = _split(row, self.separator)
                if len(cells) < width or len(_trimmed(cells)) > width:
                    raise self.error(place, f"expected {width} cells, found {len(cells)}")

    def _numbers(self, column: pd.Series, heading: str) -> np.ndarray:
        if column.dtype.kind in "iuf":
            values = column.to_numpy()
            wrong = (values < 0) | (values > 1e30)
        else:
            text = column.astype(object).fillna("").astype(str).str.strip()
            # With decimal commas, a point can only mark thousands, and must not pass as a decimal.
            swapped = text.str.translate({44: 46, 46: 44}) if self.decimal == "," else text
            values = pd.to_numeric(swapped, errors="coerce").to_numpy(float)
            wrong = ~((values >= 0) & (values <= 1e30) | text.isin(MISSING).to_numpy())
        if wrong.any():
            row = int(wrong.argmax())
            hint = "give expression as counts or on a linear scale"
            if not values[row] < 0:
                hint = f"expected a plain number such as 1234{self.decimal}5, or NA"
            raise self.error(row, f"column {heading!r} has {str(column.iloc[row])[:40]!r}; {hint}")
        return values


def find_table(path: StrPath, fit: Callable[[list[str]], float]) -> Table:
    """The table below the first row that fits as a header (1), or else the best (above 0)."""
    best, choice = -1.0, None
    for rows, separator in _readings(path):
        for line, row in enumerate(islice(rows, MAX_HEADER_ROW), 1):
            header = _trimmed(_split(row, separator))
            if header and (score := fit(header)) > best:
                best, choice = score, (header, rows[line:], line + 1, separator)
            if best == 1:
                break
        if best == 1:
            break
    if choice is None:
        raise PiscanError(f"{path}: no table in this file")
    if best == 0:
        raise PiscanError(
            f"{path}: no header names any sample of the sample sheet; "
            f"line {choice[2] - 1} has: {', '.join(choice[0])[:200]}"
        )
    return Table(path, *choice)


def headless_table(path: StrPath) -> Table:
    """A tab-separated file as a program wrote it."""
    rows, separator = next(_readings(path))
    return Table(path, [], rows, 1, separator)


def _readings(path: StrPath) -> Iterator[tuple[list[bytes], str]]:
    """The file's lines with each possible separator, or each worksheet as tab-separated lines."""
    try:
        with xopen(path, "rb", threads=0) as file:
            content = file.read()
    except (EOFError, zlib.error) as error:
        raise PiscanError(f"{path}: cannot be decompressed ({error})") from error
    if is_workbook(path):
        for cells in worksheets(path, content):
            width = max(map(len, cells), default=0)
            yield [_join(row + [""] * (width - len(row))) for row in cells], "\t"
        return
    decode(path, content)
    rows = content.removeprefix(b"\xef\xbb\xbf").splitlines()
    for separator in SEPARATORS:
        yield rows, separator


def _join(cells: list[str]) -> bytes:
    quoted = ('"' + " ".join(cell.split()).replace('"', '""') + '"' for cell in cells)
    return "\t".join(quoted).encode()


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
