"""The sample sheet: which samples belong to each condition and time."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, product

from piscan.crf.times import SECONDS, TIME_HEADINGS, read_times
from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.sheets import MissingColumn, Row, fold, read_sheet

log = logging.getLogger(__name__)

SAMPLE_HEADINGS = ("sample", "sample_id", "sample_name", "file", "")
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
    try:
        sheet = read_sheet(
            path,
            sample_column or SAMPLE_HEADINGS,
            condition_column or "condition",
            time_column or TIME_HEADINGS,
        )
    except MissingColumn as error:
        options = "--sample-column, --condition-column or --time-column"
        raise PiscanError(f"{error}; choose with {options}") from error
    for row in sheet.rows:
        if not all(row.cells):
            lacking = ("sample", "condition", "time")[row.cells.index("")]
            raise PiscanError(f"{path}: line {row.line} has no {lacking}")
    seconds, unit = read_times(
        path, {row.line: row.cells[2] for row in sheet.rows}, sheet.headings[2]
    )
    _check_repeats(path, sheet.rows, seconds)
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
    if unused := [condition for condition in courses if condition not in conditions]:
        log.info(f"{path}: conditions not used: {listing(unused)}")
    return Samples(design, names, groups)


def listing(names: Iterable[str], most: int = 6) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def _check_repeats(path: StrPath, rows: list[Row], seconds: list[float]) -> None:
    """A sample may come twice only at the first time, once for each condition."""
    start = min(seconds)
    seen: dict[str, list[tuple[Row, float]]] = defaultdict(list)
    for row, time in zip(rows, seconds, strict=True):
        name, condition, _ = row.cells
        for earlier, its_time in seen[name]:
            if not time == its_time == start or fold(earlier.cells[1]) == fold(condition):
                raise PiscanError(
                    f"{path}: sample {name!r} is on lines {earlier.line} and {row.line}"
                )
        seen[name].append((row, time))


def _choose_conditions(
    path: StrPath, found: list[str], treatment: str | None, control: str | None
) -> tuple[str, str]:
    if len(found) < 2:
        have = f"only {listing(found)} has" if found else "no condition has"
        raise PiscanError(f"{path}: needs two conditions, but {have} more than one time point")
    spelling = {fold(condition): condition for condition in found}
    for name in (treatment, control):
        if name and fold(name) not in spelling:
            raise PiscanError(
                f"{path}: no condition is named {name!r}; "
                f"choose among {listing(found)} with --treatment and --control"
            )
    choices = ([spelling[fold(name)]] if name else found for name in (treatment, control))
    pairs = list(islice(((a, b) for a, b in product(*choices) if a != b), 3))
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
