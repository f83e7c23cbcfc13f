"""Times as people write them: 6, 30 min, 6h, T6, 48hpi, day 2."""

import re

from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.sheets import fold

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "wk": 604_800}
_SPELLINGS = {
    "s": "s sec secs second seconds",
    "min": "m min mins minute minutes",
    "h": "h hr hrs hour hours hpi hai hpt hpf",
    "d": "d day days dpi dai dpt dpf",
    "wk": "w wk wks week weeks",
}
UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_TIME = re.compile(
    r"([a-z]*)[ _]?(-?(?:\d{1,9}(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d\d?)?)[ _]?([a-z]*)\.?"
)
TIME_HEADINGS = (
    *("time", "timepoint", "time_point", "time point"),
    *(form.format(word) for word in UNITS for form in ("time ({})", "time_{}")),
    *(word for word in UNITS if len(word) > 2),
)


def read_times(path: StrPath, cells: dict[int, str], heading: str) -> tuple[list[float], str]:
    """The seconds of each cell (keyed by its line), and the smallest unit in use, if any is."""
    words = re.findall("[a-z]+", fold(heading))
    column_unit = next((UNITS[word] for word in words if word in UNITS), "")
    times = {line: _parse(path, line, cell, column_unit) for line, cell in cells.items()}
    units = {unit for value, unit in times.values() if value and unit}
    latest = max((value * SECONDS[unit] for value, unit in times.values() if unit), default=0)
    bare = {line: value for line, (value, unit) in times.items() if value and not unit}
    if units and bare:
        # In "6, 12h, 1d" the 6 can only be hours. In "30, 2h" and "1, 2d" it may not be.
        for line, value in bare.items():
            could_be_days = "h" not in units and value * SECONDS["d"] <= latest
            if units - {"h", "d"} or could_be_days or value * SECONDS["h"] > latest:
                raise PiscanError(
                    f"{path}: line {line}: give time {value:g} a unit, as others have"
                )
        units.add("h")
    seconds = [round(value * SECONDS[unit or "h"], 3) for value, unit in times.values()]
    return seconds, min(units, key=SECONDS.__getitem__, default="")


def _parse(path: StrPath, line: int, cell: str, usual_unit: str) -> tuple[float, str]:
    if match := _TIME.fullmatch(fold(cell)):
        before, number, after = match.groups()
        word = after or ("" if before in ("t", "tp", "time") else before)
        if not word or word in UNITS:
            return float(number.replace(",", ".")), UNITS.get(word, usual_unit)
    raise PiscanError(f"{path}: line {line}: {cell!r} is not a time like 6, 30min, 6h or 1d")
