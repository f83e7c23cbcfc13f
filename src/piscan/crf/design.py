"""The sample sheet: which samples belong to each condition and time."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass

from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.sheets import Row, fold, read_sheet

log = logging.getLogger(__name__)

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "wk": 604_800}
_SPELLINGS = {
    "s": "s sec secs second seconds",
    "min": "m min mins minute minutes",
    "h": "h hr hrs hour hours hpi hai hpt hpf",
    "d": "d day days dpi dai dpt dpf",
    "wk": "w wk wks week weeks",
}
UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_TIME = re.compile(r"([a-z]*)[ _]?(-?(?:\d+[.,]?\d*|\.\d+)(?:e[+-]?\d\d?)?)[ _]?([a-z]*)\.?")

SAMPLE_HEADINGS = ("sample", "sample_id", "sample_name", "file", "")
TIME_HEADINGS = (
    *("time", "timepoint", "time_point", "time point"),
    *(form.format(word) for word in UNITS for form in ("time ({})", "time_{}")),
    *(word for word in UNITS if len(word) > 2),
)
CONTROL_NAMES = {"control", "ctrl", "mock", "untreated", "uninfected", "vehicle"}
TREATMENT_NAMES = {"treatment", "treated", "infected"}
MAX_TIMES = 200


@dataclass(frozen=True)
class Design:
    conditions: tuple[str, str]  # treatment, control
    seconds: tuple[float, ...]  # ascending
    unit: str  # to show times in; "" if the sheet gave none, when they count as hours

    @property
    def times(self) -> list[float]:
        return [seconds / SECONDS[self.unit or "h"] for seconds in self.seconds]

    @property
    def time_names(self) -> list[str]:
        return [f"{time:g} {self.unit}".strip() for time in self.times]


@dataclass(frozen=True)
class Samples:
    design: Design
    names: list[str]
    groups: list[list[list[int]]]  # by condition and time, the replicates' places in `names`


def read_samples(
    path: StrPath,
    treatment: str | None = None,
    control: str | None = None,
    sample_column: str | None = None,
    condition_column: str | None = None,
    time_column: str | None = None,
) -> Samples:
    sheet = read_sheet(
        path,
        sample_column or SAMPLE_HEADINGS,
        condition_column or "condition",
        time_column or TIME_HEADINGS,
    )
    _check_rows(path, sheet.rows)
    seconds, unit = _read_times(path, sheet.rows, sheet.headings[2])
    spelling: dict[str, str] = {}
    members: dict[str, dict[float, list[str]]] = {}
    for row, time in zip(sheet.rows, seconds, strict=True):
        name, condition, _ = row.cells
        condition = spelling.setdefault(fold(condition), condition)
        members.setdefault(condition, {}).setdefault(time, []).append(name)

    start = min(seconds)
    courses = [condition for condition, times in members.items() if set(times) != {start}]
    conditions = _choose_conditions(path, courses, treatment, control)
    pair = [members[condition] for condition in conditions]
    _share_start(path, pair, start, {c: members[c][start] for c in members if c not in courses})

    design = Design(conditions, tuple(sorted({*pair[0], *pair[1]})), unit)
    for condition, course in zip(conditions, pair, strict=True):
        for time, time_name in zip(design.seconds, design.time_names, strict=True):
            if time not in course:
                raise PiscanError(f"{path}: {condition!r} has no sample at time {time_name}")
    if not 2 <= len(design.seconds) <= MAX_TIMES:
        raise PiscanError(f"{path}: needs 2 to {MAX_TIMES} time points, not {len(design.seconds)}")
    names = sorted({name for course in pair for group in course.values() for name in group})
    place = {name: number for number, name in enumerate(names)}
    groups = [[sorted(map(place.__getitem__, c[t])) for t in design.seconds] for c in pair]
    log.info(
        f"treatment {conditions[0]!r}, control {conditions[1]!r}, "
        f"{len(names)} samples at {', '.join(design.time_names)}"
    )
    return Samples(design, names, groups)


def listing(names: Iterable[str], most: int = 6) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def _check_rows(path: StrPath, rows: list[Row]) -> None:
    seen: dict[str, Row] = {}
    for row in rows:
        for column, cell in zip(("sample", "condition", "time"), row.cells, strict=True):
            if not cell:
                raise PiscanError(f"{path}: line {row.line} has no {column}")
        name, condition, time = row.cells
        first = seen.setdefault(name, row)
        shared = fold(first.cells[1]) != fold(condition) and first.cells[2] == time
        if first is not row and not shared:
            raise PiscanError(f"{path}: sample {name!r} is on lines {first.line} and {row.line}")


def _read_times(path: StrPath, rows: list[Row], heading: str) -> tuple[list[float], str]:
    """Each row's time in seconds, and the smallest unit in use."""
    words = re.findall("[a-z]+", fold(heading))
    column_unit = next((UNITS[word] for word in words if word in UNITS), "")
    times = []
    for row in rows:
        match = _TIME.fullmatch(fold(row.cells[2]))
        word = match[3] or re.sub("^(time|tp|t)$", "", match[1]) if match else "?"
        if not match or (word and word not in UNITS):
            raise PiscanError(
                f"{path}: line {row.line}: {row.cells[2]!r} is not a time like 6, 30min, 6h or 1d"
            )
        times.append((float(match[2].replace(",", ".")), UNITS.get(word, column_unit)))

    explicit = [(value * SECONDS[unit], unit) for value, unit in times if value and unit]
    smallest = min((unit for _, unit in explicit), key=SECONDS.__getitem__, default="")
    latest = max((seconds for seconds, _ in explicit), default=0)
    for row, (value, unit) in zip(rows, times, strict=True):
        # Among times with units, a bare number is taken as hours only where nothing else fits.
        if value and explicit and not unit:
            if (
                smallest in ("s", "min")
                or value * SECONDS["h"] > latest
                or _fits_days(value, explicit)
            ):
                raise PiscanError(
                    f"{path}: line {row.line}: give time {value:g} a unit, like the others"
                )
            smallest = "h"
    return [round(value * SECONDS[unit or "h"], 3) for value, unit in times], smallest


def _fits_days(value: float, explicit: list[tuple[float, str]]) -> bool:
    in_hours = any(unit == "h" for _, unit in explicit)
    return not in_hours and value * SECONDS["d"] <= max(explicit)[0]


def _choose_conditions(
    path: StrPath, found: list[str], treatment: str | None, control: str | None
) -> tuple[str, str]:
    if len(found) < 2:
        have = f"only {listing(found)} has" if found else "no condition has"
        raise PiscanError(f"{path}: needs two conditions, but {have} more than one time point")
    spelling = {fold(condition): condition for condition in found}
    for name in (treatment, control):
        if name and fold(name) not in spelling:
            raise PiscanError(f"{path}: no condition is named {name!r}; it has {listing(found)}")
    pairs = [
        (spelling[a], spelling[b])
        for a in spelling
        for b in spelling
        if a != b and a == fold(treatment or a) and b == fold(control or b)
    ]
    if len(pairs) == len(found) == 2:
        pairs = [(a, b) for a, b in pairs if fold(a) in TREATMENT_NAMES or fold(b) in CONTROL_NAMES]
    if len(pairs) != 1:
        options = "--treatment" if len(found) == 2 else "--treatment and --control"
        raise PiscanError(f"{path}: choose among the conditions {listing(found)} with {options}")
    return pairs[0]


def _share_start(
    path: StrPath, pair: list[dict[float, list[str]]], start: float, extra: dict[str, list[str]]
) -> None:
    """Give a condition without the first time point the samples taken then for both."""
    lacking = [course for course in pair if start not in course]
    if extra and (len(lacking) < 2 or len(extra) > 1):
        raise PiscanError(
            f"{path}: only the first time point has samples of {listing(extra)}; "
            "give them the name of a condition, or leave them out"
        )
    donors = [*extra.values(), *(course[start] for course in pair if start in course)]
    for course in lacking:
        if donors and (extra or start == 0):
            course[start] = donors[0]
