"""What a batch reads and writes, and so what is still to do."""

from dataclasses import dataclass, fields
from pathlib import Path

from piscan.batch.samples import Sample
from piscan.batch.steps import Step
from piscan.files import refuse_overwriting
from piscan.pipeline.settings import Settings

CALLS, SUMMARY, REPORT, ERROR = "calls.tsv.gz", "summary.json", "report.html", "error.txt"
COMPARISON = ("counts.tsv", "totals.tsv", "comparison.html")
# Every other setting is part of a sample's recipe.
RESOURCES = {"threads", "memory", "tmp_dir"}
FILES = {"model", "contaminants", "reference"}


@dataclass(frozen=True)
class Plan:
    sheet: Path
    folder: Path
    samples: list[Sample]
    settings: Settings
    min_count: int

    @property
    def lock(self) -> Path:
        return self.folder / ".running"

    def folder_of(self, sample: Sample) -> Path:
        return self.folder / "samples" / sample.folder_name

    def scan(self, sample: Sample) -> Step:
        recipe = {"sample": sample.name, "lanes": [lane.name for lane in sample.lanes]}
        for name in (field.name for field in fields(Settings) if field.name not in RESOURCES):
            value = getattr(self.settings, name)
            recipe[name] = Path(value).name if name in FILES and value else value
        folder = self.folder_of(sample)
        inputs = [*sample.lanes, *map(Path, self.settings.files())]
        outputs = [folder / name for name in (CALLS, SUMMARY, REPORT)]
        return Step(folder, recipe, inputs, outputs, [folder / ERROR])

    def comparison(self) -> Step:
        recipe = {
            "min_count": self.min_count,
            "samples": [self.scan(sample).output_digests() for sample in self.samples],
        }
        outputs = [self.folder / name for name in COMPARISON]
        incomplete = [path.with_suffix(f".incomplete{path.suffix}") for path in outputs]
        return Step(self.folder, recipe, [], outputs, incomplete)

    def unfinished(self, samples: list[Sample]) -> list[Sample]:
        unfinished = []
        for sample in samples:
            if self.scan(sample).is_current():
                (self.folder_of(sample) / ERROR).unlink(missing_ok=True)  # a lost input is back
            else:
                unfinished.append(sample)
        return unfinished

    def refuse_overwriting(self, samples: list[Sample]) -> None:
        """Stop if a file of these samples or of the comparison is any sample's input."""
        inputs = {self.sheet, *(path for one in self.samples for path in self.scan(one).inputs)}
        steps = [*map(self.scan, samples), self.comparison()]
        refuse_overwriting(
            (path for path in inputs if not _is_out_of_reach(path)),
            (path for step in steps for path in step.files),
        )


def _is_out_of_reach(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False
