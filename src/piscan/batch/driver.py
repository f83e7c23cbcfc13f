"""Finds what is left to do, has an engine do it, and tells the user how it went."""

import fcntl
import logging
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from piscan.batch import tasks
from piscan.batch.engines import Engine
from piscan.batch.plan import ERROR, Plan
from piscan.batch.samples import Sample, name_some
from piscan.batch.steps import locked
from piscan.errors import PiscanError
from piscan.files import text_output
from piscan.scoring.classifier import Classifier

log = logging.getLogger(__name__)


def run_batch(
    plan: Plan, engines: AbstractContextManager[Engine], to_scan: list[Sample], compare: bool
) -> None:
    settings = plan.settings
    # A mistake here would fail every sample, and cost each its earlier results.
    Classifier(settings.model, settings.prior, settings.threshold, settings.contaminants)
    if settings.reference:
        Path(settings.reference).stat()

    with locked(
        plan.folder / ".running", (fcntl.LOCK_EX if compare else fcntl.LOCK_SH) | fcntl.LOCK_NB
    ):
        stale = plan.unfinished(plan.samples if compare else to_scan)
        todo = [sample for sample in stale if to_scan]
        if skipped := len(to_scan) - len(todo):
            log.info(f"{skipped} of {len(to_scan)} samples are already done")
        if not stale and (not compare or plan.comparison().is_current()):
            log.info(f"{plan.folder}: nothing to do")
            return
        plan.comparison().clear()
        with engines as engine:
            failures = _scan(plan, engine, todo)
            if compare:
                failures = _compare(plan, engine)
    for name, cause in failures.items():
        log.error(f"failed: {name}: {cause}")
    if failures:
        of = len(plan.samples if compare else to_scan)
        raise PiscanError(f"{len(failures)} of {of} samples failed: {name_some(failures)}")


def _scan(plan: Plan, engine: Engine, samples: list[Sample]) -> dict[str, str]:
    """Return the cause of each failure, by sample."""
    samples = sorted(samples, key=lambda sample: -sample.nbytes)  # so that no large one starts last
    failures = {}
    done = 0

    def report(index: int, result: Any) -> None:
        nonlocal done
        done += 1
        sample = samples[index]
        if isinstance(result, BaseException):
            failures[sample.name] = cause = _describe(result)
            plan.folder_of(sample).mkdir(parents=True, exist_ok=True)
            with text_output(plan.folder_of(sample) / ERROR) as file:
                print(cause, file=file)
            result = [f"failed: {cause}"]
        for line in result:
            log.info(f"[{done}/{len(samples)}] {sample.name}: {line}")

    if samples:
        log.info(f"scanning {len(samples)} of {len(plan.samples)} samples")
    engine([partial(tasks.scan, replace(plan, samples=[sample])) for sample in samples], report)
    return failures


def _compare(plan: Plan, engine: Engine) -> dict[str, str]:
    log.info("comparing the samples")
    results: dict[int, Any] = {}
    engine([partial(tasks.compare, plan)], results.__setitem__)
    if isinstance(results[0], BaseException):
        raise PiscanError(f"comparing the samples failed: {_describe(results[0])}")
    for path in plan.comparison().files[1:]:
        if path.exists():
            log.info(f"wrote {path}")
    return results[0]


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines()) or "out of memory"
