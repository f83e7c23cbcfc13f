"""Everything that can be set for a scan, and how its CPUs and memory are shared out."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from piscan.errors import UsageError
from piscan.files import StrPath
from piscan.reads.options import ReadOptions
from piscan.resources import cpu_budget, memory_budget
from piscan.scoring.model import model_path

MIB = 2**20
MIN_MEMORY = 150 * MIB
PROGRAM_BYTES = 85 * MIB  # Python, NumPy, the model and the prior's sample
THREAD_BYTES = 12 * MIB  # one chunk at each stage
WORKER_BYTES = 65 * MIB  # as schedulers count it, with the pages that it shares


@dataclass(frozen=True, kw_only=True)
class Settings(ReadOptions):
    model: StrPath = "default"
    prior: float | None = None  # None: from the library
    threshold: float = 0.5
    contaminants: StrPath | None = None
    threads: int | None = None
    memory: int | str | None = None
    tmp_dir: StrPath | None = None
    batch_rows: int = 2**14

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threads is not None and self.threads < 1:
            raise UsageError(f"threads must be 1 or more, not {self.threads}")
        if self.memory is not None and memory_budget(self.memory) < MIN_MEMORY:
            raise UsageError(f"a scan needs at least {MIN_MEMORY // MIB}M of memory")
        if self.tmp_dir is not None and not Path(self.tmp_dir).is_dir():
            raise UsageError(f"{self.tmp_dir}: no such folder for temporary files")

    def files(self) -> list[StrPath]:
        """What a scan reads besides its reads."""
        return [*filter(None, [model_path(self.model), self.contaminants, self.reference])]


class Budget(NamedTuple):
    threads: int
    workers: int  # processes; each works only while one of the threads waits for it
    table_bytes: int

    @classmethod
    def of(cls, settings: Settings) -> "Budget":
        spare = max(memory_budget(settings.memory), MIN_MEMORY) - PROGRAM_BYTES
        threads = max(min(cpu_budget(settings.threads), spare // 3 // THREAD_BYTES), 1)
        workers = threads if threads > 1 and threads * WORKER_BYTES <= spare // 4 else 0
        spare -= threads * THREAD_BYTES + workers * WORKER_BYTES
        return cls(threads, workers, int(0.8 * spare))
