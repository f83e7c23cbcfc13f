"""Small tables that people make and open: sample sheets, label files and the like."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from piscan.errors import PiscanError
from piscan.files import StrPath, errors_naming, output_file, text_output

SEPARATORS = "\t,; "
MAX_HEADER_ROW = 100
MAX_BYTES = 2**28
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

NumberedRow = tuple[int, list[str]]


@dataclass(frozen=True)
class Row:
    line: int
    cells: tuple[str, ...]  # in the order of the columns asked for


@dataclass(frozen=True)
class Sheet:
    headings: tuple[str, ...]  # as the file spells them
    rows: list[Row]


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking `cell` for a formula. `from_text` undoes it."""
    return f"'{cell}" if cell[:1] < "A" and _FORMULA.match(cell) else cell  # letters skip the regex


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


class MissingColumn(PiscanError):
    @classmethod
    def of(cls, path: StrPath, name: str, line: int, header: Sequence[str]) -> "MissingColumn":
        found = ", ".join(header)[:200]
        return cls(f"{path}: no column is named {name!r}; line {line} has: {found}")


def fold(name: str) -> str:
    """What is left of a name when letter case, spacing and Unicode form do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_workbook(path: StrPath) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm")


def separator_for(path: StrPath | None) -> str:
    return "," if str(path).lower().endswith((".csv", ".csv.gz")) else "\t"


def read_sheet(path: StrPath, *columns: str | Sequence[str], optional: Sequence[str] = ()) -> Sheet:
    """Read the named columns from below the first row that has them all.

    A sequence gives one column's possible names, best first, where "" is a first column without
    a heading. Cells come back stripped and may be empty, the `optional` columns' last. There is
    at least one row.
    """
    wanted = [[names] if isinstance(names, str) else list(names) for names in columns]
    content = read_bytes(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise PiscanError(f"{path}: a sheet may hold at most {MAX_BYTES >> 20} MiB")
    candidates = []
    for rows in _readings(path, content):
        with suppress(csv.Error):  # the wrong separator
            for line, header in islice(rows, MAX_HEADER_ROW):
                missing = [names for names in wanted if _heading(header, names) is None]
                if not missing:
                    return _sheet(path, (line, header), rows, wanted, optional)
                candidates.append((len(missing), -len(header), line, header, missing[0][0]))
    if not candidates:
        raise PiscanError(f"{path}: no table in this file")
    *_, line, header, name = min(candidates)
    raise MissingColumn.of(path, name, line, header)


def write_sheet(path: StrPath | None, rows: Iterable[Sequence[object]]) -> None:
    """Write .xlsx, .csv or else tab-separated text. Users' text must have been through as_text."""
    if path is not None and is_workbook(path):
        from openpyxl import Workbook

        workbook = Workbook(write_only=True)
        with output_file(path) as binary:
            worksheet = workbook.create_sheet()
            for row in rows:
                worksheet.append(row)
            workbook.save(binary)
        return
    with text_output(path) as file:
        csv.writer(file, delimiter=separator_for(path), lineterminator="\n").writerows(rows)


def read_bytes(path: StrPath, most: int = -1) -> bytes:
    """A file's content, decompressed if need be."""
    from xopen import xopen

    with errors_naming(path), xopen(path, "rb", threads=0) as file:
        try:
            return file.read(most)
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has its own
            raise PiscanError(f"{path}: cannot be read ({error})") from error


def worksheets(path: StrPath, content: bytes) -> list[list[list[str]]]:
    """Every row of each worksheet, as text."""
    from openpyxl import load_workbook

    try:
        # openpyxl warns about styles and validation rules, which do not touch the values.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            sheets = []
            for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True):
                sheet.reset_dimensions()  # some programs record them wrongly
                sheets.append([["" if v is None else str(v) for v in row] for row in sheet.values])
    except (KeyError, OSError, SyntaxError, ValueError, zipfile.BadZipFile) as error:
        raise PiscanError(f"{path}: not an .xlsx workbook, or a damaged one ({error})") from error
    return sheets


def decode(path: StrPath, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise PiscanError(f"{path}: line {line} is not UTF-8 text; save it as UTF-8") from error


def _readings(path: StrPath, content: bytes) -> Iterator[Iterator[NumberedRow]]:
    """The file's rows as each worksheet, or each separator, would have them."""
    if is_workbook(path):
        for rows in worksheets(path, content):
            yield _filled(enumerate(rows, 1))
    else:
        text = decode(path, content)
        for separator in SEPARATORS:
            yield _filled(_split(text, separator))


def _split(text: str, separator: str) -> Iterator[NumberedRow]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: a quotation mark is out of place") from error


def _filled(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    for line, raw in rows:
        cells = [from_text(cell.strip()) for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line, cells


def _heading(header: list[str], names: list[str]) -> str | None:
    headings = {fold(heading): heading for heading in header if heading} | {"": ""}
    return next((headings[fold(name)] for name in names if fold(name) in headings), None)


def _sheet(
    path: StrPath,
    top: NumberedRow,
    rest: Iterator[NumberedRow],
    wanted: list[list[str]],
    optional: Sequence[str],
) -> Sheet:
    line, header = top
    try:
        body = list(rest)
    except csv.Error as error:
        raise PiscanError(f"{path}: {error}") from error
    if not body:
        raise PiscanError(f"{path}: no rows below the header on line {line}")
    headings = tuple(_heading(header, names) or "" for names in wanted)
    if "" in headings and header[0] and all(len(cells) == len(header) + 1 for _, cells in body):
        header = ["", *header]  # R writes no heading above row names
    folded = [fold(heading) for heading in header]
    for heading, names in zip(headings, wanted, strict=True):
        if not heading and header[0]:
            raise MissingColumn.of(path, names[0], line, header)
        if heading and folded.count(fold(heading)) > 1:
            raise PiscanError(f"{path}: line {line} has two columns named {heading!r}")
    positions = [folded.index(fold(heading)) for heading in headings]
    positions += [[*folded, fold(name)].index(fold(name)) for name in optional]
    rows = []
    for line, cells in body:
        if len(cells) > len(header):
            raise PiscanError(f"{path}: line {line} has {len(cells)} cells, more than the header")
        rows.append(Row(line, tuple(cells[i] if i < len(cells) else "" for i in positions)))
    return Sheet(headings, rows)
