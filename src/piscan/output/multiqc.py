"""MultiQC custom content: a file per section. MultiQC merges the files that share an id."""

import os
import re
import zlib
from pathlib import Path

from piscan.errors import UsageError
from piscan.evidence.profile import Json, share
from piscan.evidence.signals import MIN_PAIRS
from piscan.files import StrPath
from piscan.output.palette import CLASS_COLOURS

SECTIONS = ("general", "classes", "lengths", "ping_pong", "phasing")
PERCENT = {"suffix": "%", "min": 0, "max": 100}
COLUMNS = {
    "piRNA": {"description": "Reads called piRNA", **PERCENT},
    "1U": {"description": "Distinct sequences of 23 to 34 nt that start with U", **PERCENT},
    "10A": {"description": "Distinct sequences of 23 to 34 nt with A at position 10", **PERCENT},
    "Top 10": {"description": "piRNA reads owed to the ten most abundant sequences", **PERCENT},
    "Ping-pong Z": {"description": "The 10-nt overlap against the others from 1 to 30 nt"},
}


def claim_sections(folder: StrPath, sample: str, named_after: str | None) -> dict[str, Path]:
    """The sections' paths. `named_after` is the input that gave the sample its name, if one did.

    Aligners give every sample's file the same name, so only a rerun may replace such a sample.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = {name: Path(folder, f"{_label(sample)}.piscan_{name}_mqc.json") for name in SECTIONS}
    if named_after is not None and paths["general"].is_file():
        earlier = paths["general"].read_bytes()
        if not (Path(named_after).is_file() and _origin(named_after).encode() in earlier):
            raise UsageError(
                f"{folder} has a sample {sample!r} from another input; name this one with --sample"
            )
    return paths


def sections(summary: Json) -> dict[str, Json]:
    """By the names in SECTIONS."""
    overlaps = _pairs(summary["ping_pong"], "overlaps", first=1)
    gaps = _pairs(summary["phasing"], "distances", first=0)
    contents = {
        "general": _general(summary),
        "classes": _plot("bargraph", "Where the reads went", summary["classes"]["reads"]),
        "lengths": _plot("linegraph", "Read lengths", _lengths(summary), "Length (nt)", "Reads"),
        "ping_pong": _plot("linegraph", "Ping-pong", overlaps, "5' overlap (nt)", "Pairs"),
        "phasing": _plot("linegraph", "Phasing", gaps, "3' to 5' gap (nt)", "Pairs"),
    }
    contents["classes"]["categories"] = {
        name: {"name": name, "color": colour} for name, colour in CLASS_COLOURS.items()
    }
    return {
        name: {
            **content,
            "id": f"piscan_{name}",
            "parent_id": "piscan",
            "parent_name": "piscan",
            "pconfig": {**content["pconfig"], "id": f"piscan_{name}_plot"},
            "data": {_label(summary["sample"]): content["data"]},
        }
        for name, content in contents.items()
    }


def _label(sample: str) -> str:
    """Safe in a file name and in MultiQC's page. Two samples never get the same one."""
    label = re.sub(r"[^\w .+,=()-]|^\.", "_", sample)[:100]
    return label if label == sample else f"{label}-{zlib.crc32(ascii(sample).encode()):08x}"


def _origin(name: str) -> str:
    return f"input {zlib.crc32(os.fsencode(Path(name).resolve())):08x}"


def _general(summary: Json) -> Json:
    sized = summary["composition"]["piRNA_sized"]["distinct"]
    shares = {
        "piRNA": share(summary["calls"]["piRNA"], summary["reads"]),
        "1U": sized["1U"],
        "10A": sized["10A"],
        "Top 10": summary["top_ten_share"],
    }
    data = {name: round(100 * value, 4) for name, value in shares.items() if value is not None}
    if (z := (summary["ping_pong"] or {}).get("z")) is not None:
        data["Ping-pong Z"] = z
    return {
        "plot_type": "generalstats",
        "piscan_origin": _origin(summary["inputs"][0]["name"]),
        "headers": {"Reads": {"format": "{:,.0f}"}, **COLUMNS},
        "pconfig": {},
        "data": {"Reads": summary["reads"], **data},
    }


def _plot(kind: str, title: str, data: Json, x: str = "", y: str = "") -> Json:
    axes = {"xlab": x, "ylab": f"{y} (%)", "ymin": 0} if x else {}
    return {
        "plot_type": kind,
        "section_name": title,
        "pconfig": {"title": f"piscan: {title}", **axes},
        "data": data,
    }


def _lengths(summary: Json) -> Json:
    by_class = summary["length_by_class"]["reads"].values()
    return _percents([*map(sum, zip(*by_class, strict=True))], first=0)


def _pairs(signal: Json | None, name: str, first: int) -> Json:
    return _percents(signal[name], first) if signal and signal["pairs"] >= MIN_PAIRS else {}


def _percents(values: list[float], first: int) -> Json:
    total = sum(values) or 1
    # MultiQC sorts the keys as text before it takes them for numbers.
    return {f"{x:02}": round(100 * value / total, 4) for x, value in enumerate(values, first)}
