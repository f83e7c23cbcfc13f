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
from piscan.pipeline.settings import Settings
from piscan.scoring.classifier import Classifier

log = logging.getLogger(__name__)


def run_batch(
    plan: Plan,
    engines: AbstractContextManager[Engine],
    samples: list[Sample],
    *,
    scan: bool,
    compare: bool,
) -> None:
    """A job array's tasks scan some samples each, and its last step only compares."""
    _check(plan.settings)
    with locked(plan.lock, (fcntl.LOCK_EX if compare else fcntl.LOCK_SH) | fcntl.LOCK_NB):
        comparison = plan.comparison()
        with comparison.turn():
            plan.refuse_overwriting(samples)
        unfinished = plan.unfinished(samples)
        if done := len(samples) - len(unfinished):
            log.info(f"{done} of {len(samples)} samples are already done")
        if not unfinished and (not compare or comparison.is_current()):
            return
        with comparison.turn():
            comparison.clear()
        with engines as engine:
            failures = _scan(plan, engine, unfinished) if scan else {}
            if compare:
                failures = _compare(plan, engine)
    for name, cause in failures.items():
        log.error(f"failed: {name}: {cause}")
    if failures:
        raise PiscanError(
            f"{len(failures)} of {len(samples)} samples failed: {name_some(failures)}"
        )


def _check(settings: Settings) -> None:
    """A mistake in these would fail every sample, and cost each its earlier results."""
    Classifier(settings.model, settings.prior, settings.threshold, settings.contaminants)
    if settings.reference:
        Path(settings.reference).stat()


def _scan(plan: Plan, engine: Engine, samples: list[Sample]) -> dict[str, str]:
    """Return the cause of each failure, by sample."""
    samples = sorted(samples, key=lambda sample: -sample.nbytes)  # so that no large one starts last
    failures = {}
    done = 0
    if samples:
        log.info(f"scanning {name_some(sample.name for sample in samples)}")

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

    engine([partial(tasks.scan, replace(plan, samples=[sample])) for sample in samples], report)
    return failures


def _compare(plan: Plan, engine: Engine) -> dict[str, str]:
    log.info("comparing the samples")
    results: dict[int, Any] = {}
    engine([partial(tasks.compare, plan)], results.__setitem__)
    if isinstance(results[0], BaseException):
        raise PiscanError(f"comparing the samples failed: {_describe(results[0])}")
    step = plan.comparison()
    for path in filter(Path.exists, [*step.outputs, *step.traces]):
        log.info(f"wrote {path}")
    return results[0]


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines()) or "out of memory"
