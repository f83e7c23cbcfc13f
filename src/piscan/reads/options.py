"""What users can say about how their reads are to be taken."""

import re
from dataclasses import dataclass

from piscan.errors import UsageError
from piscan.files import StrPath
from piscan.reads.kits import KITS

COUNT_MODES = ("auto", "none", "header")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    kit: str = "auto"
    adapter: str | None = None
    cut: tuple[int, int] | None = None  # bases to drop from the 5' and 3' ends
    counts: str = "auto"
    reference: StrPath | None = None
    chunk_bytes: int = 2**20

    def __post_init__(self) -> None:
        object.__setattr__(self, "kit", self.kit.lower())
        if self.kit != "auto" and self.kit not in KITS:
            raise UsageError(f"there is no kit {self.kit!r}; choose from auto, {', '.join(KITS)}")
        if self.adapter is not None:
            object.__setattr__(self, "adapter", self.adapter.strip().upper().replace("U", "T"))
            if not re.fullmatch("[ACGT][ACGTN]{5,}", self.adapter):
                raise UsageError(
                    f"the adapter {self.adapter!r} must be 6 or more of A, C, G and T; "
                    "--cut drops random bases before it"
                )
        if self.cut is not None and not (
            len(self.cut) == 2 and 0 <= min(self.cut) <= max(self.cut) < 1000
        ):
            raise UsageError("the cut must be two numbers of bases, from 0 to 999")
        if self.counts not in COUNT_MODES:
            raise UsageError(f"counts must be one of {', '.join(COUNT_MODES)}, not {self.counts!r}")

    @property
    def cuts_are_given(self) -> bool:
        """By a kit or by --cut, so that they need not be found."""
        return self.kit != "auto" or self.cut is not None
