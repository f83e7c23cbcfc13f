"""The sample sheet: which libraries there are, and which files are their lanes."""

import logging
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from piscan.errors import PiscanError
from piscan.sheets import fold, read_sheet

NAME_HEADINGS = ("sample", "sample_id", "sample_name", "sample id", "sample name")
PATH_HEADINGS = ("path", "file", "fastq_1")
MAX_FOLDER_NAME_BYTES = 255

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sample:
    name: str
    lanes: list[Path] = field(default_factory=list)  # absolute, so that any machine finds them

    @property
    def folder_name(self) -> str:
        """The name, with %XX for whatever a path or a shell would take for more than text."""
        return re.sub(r"[^\w.+-]|^[.-]", lambda m: "%" + m[0].encode().hex("%").upper(), self.name)

    @property
    def nbytes(self) -> int:
        return sum(lane.stat().st_size for lane in self.lanes if os.access(lane, os.R_OK))


def read_samples(sheet: Path) -> list[Sample]:
    """In the order of their first rows. A lane that cannot be read fails later, and alone."""
    base = (sheet.parent if sheet.is_file() else Path()).resolve()
    samples: dict[str, Sample] = {}
    owners: dict[str, dict[str, int]] = {}  # by file: the samples that list it, and where
    for row in read_sheet(sheet, NAME_HEADINGS, PATH_HEADINGS).rows:
        (name, path), place = row.cells, f"{sheet}: line {row.line}"
        if not name or not path:
            raise PiscanError(f"{place} has no {'path' if name else 'sample name'}")
        if re.search(r"[\x00-\x1f\x7f]", name + path):
            raise PiscanError(f"{place} has a tab, line break or control character in a cell")
        sample = samples.setdefault(fold(name), Sample(name))
        if sample.name != name:
            raise PiscanError(
                f"{place}: {name!r} and {sample.name!r} differ only in letter case or spacing; "
                "spell them alike if they are lanes of one sample, or else rename one"
            )
        if len(sample.folder_name.encode()) > MAX_FOLDER_NAME_BYTES:
            raise PiscanError(f"{place}: the sample name is too long to name a folder")
        lane = base / os.path.expanduser(path)  # noqa: PTH111 (Path's raises on "~$lock")
        listed = owners.setdefault(os.path.realpath(lane), {})
        if name in listed:
            raise PiscanError(f"{place} lists the same file for {name} as line {listed[name]}")
        listed[name] = row.line
        sample.lanes.append(lane)
    for file, listed in owners.items():
        if len(listed) > 1:
            log.warning(f"warning: {file} is listed for several samples: {name_some(listed)}")
    return list(samples.values())


def name_some(names: Iterable[str], most: int = 10) -> str:
    shown = list(names)
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" * (len(shown) > most))
