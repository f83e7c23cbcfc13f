"""Find piRNAs in small-RNA sequencing reads."""

__version__ = "0.1.0"
