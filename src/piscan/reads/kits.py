"""What library kits put around the insert."""

from typing import NamedTuple

TRUSEQ = "TGGAATTCTCGGGTGCCAAGG"
NEBNEXT = "AGATCGGAAGAGCACACGTCT"
QIASEQ = "AACTGTAGGCACCATCAAT"
POLY_A = "A" * 10
SECOND_MATE_ADAPTER = "GATCGTCGGACTGTAGAACT"  # Illumina's 5' adapter, from the other strand
# More adapters to look for. Early Illumina ones have a barcode or ATC before the first.
OTHER_ADAPTERS = (
    "TCGTATGCCGTCTTCTGCTTG",
    "CTGTAGGCACCATCAAT",
    "AGTCGGAGGCCAAGCGGTCTT",
    SECOND_MATE_ADAPTER,
)
ZAMORE_5_PRIME = "...(CGA...TAC|ATC...AGT)..."
ZAMORE_3_PRIME = "...GTC...TAG..."


class Layout(NamedTuple):
    """The adapter goes first, with all that follows it; then the bases at each end."""

    adapter: str | None = None
    cut_5: int = 0
    cut_3: int = 0

    @property
    def kit(self) -> str | None:
        return next((name for name, layout in KITS.items() if layout == self), None)

    @property
    def has_umi(self) -> bool:
        return self.adapter == QIASEQ or self.cut_5 + self.cut_3 >= 8

    def describe(self) -> str:
        parts = [f"adapter {self.adapter}"] if self.adapter else []
        parts += [
            f"{cut} nt at the {end}' end" for cut, end in [(self.cut_5, 5), (self.cut_3, 3)] if cut
        ]
        text = ", ".join(parts) or "nothing"
        return f"{text} (as --kit {self.kit})" if parts and self.kit else text


KITS = {
    "none": Layout(),
    "truseq": Layout(TRUSEQ),
    "nextflex-v3": Layout(TRUSEQ, 4, 4),
    "nextflex-v4": Layout(TRUSEQ),
    "nebnext": Layout(NEBNEXT),
    "nebnext-4n": Layout(NEBNEXT, 4, 4),
    "qiaseq": Layout(QIASEQ),
    "smarter": Layout(POLY_A, 3),
    "cats": Layout(POLY_A, 3),
    "zamore": Layout(TRUSEQ, 15, 15),
}
