"""From bytes to trimmed reads."""

from piscan.reads.reader import named_sequences

__all__ = ["named_sequences"]
