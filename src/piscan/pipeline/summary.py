"""summary.json, from which the report and the MultiQC sections are made."""

import hashlib
import json
import os
import platform
from dataclasses import asdict

import numpy as np

from piscan import __version__
from piscan.evidence.profile import Json
from piscan.output.outcome import SKIPPED, Outcome
from piscan.pipeline.settings import Settings
from piscan.reads.reader import Lane
from piscan.scoring.model import model_path

SCHEMA_VERSION = 1  # rises when a key goes or changes its meaning


def summarise(sample: str, settings: Settings, outcome: Outcome, evidence: Json) -> Json:
    summary = {
        "schema_version": SCHEMA_VERSION,
        "sample": sample,
        "verdict": outcome.verdict.to_json(),
        "reads": outcome.reads,
        "distinct": outcome.distinct,
        "calls": outcome.by_call,
        "reasons": outcome.by_reason,
        "skipped_records": {kind: outcome.records[kind] for kind in SKIPPED},
        "inputs": [_describe(lane) for lane in outcome.lanes],
        "settings": asdict(settings),
        "model": {
            "name": settings.model,
            "recipe": outcome.classifier.model.recipe,
            "sha256": hashlib.sha256(model_path(settings.model).read_bytes()).hexdigest(),
        },
        "prior": outcome.prior.to_json(),
        "versions": {
            "piscan": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
        },
        **evidence,
    }
    return json.loads(json.dumps(summary, default=os.fspath))  # as it is when read from its file


def as_text(data: Json) -> str:
    return json.dumps(data, indent=1, allow_nan=False) + "\n"


def _describe(lane: Lane) -> Json:
    return {
        "name": lane.name,
        "format": lane.format,
        "counts": lane.convention.name if lane.convention else None,
        **lane.layout._asdict(),
        "adapter_share": lane.tally["with_adapter"] / lane.tally["reads"]
        if lane.layout.adapter and lane.tally["reads"]
        else None,
    }
