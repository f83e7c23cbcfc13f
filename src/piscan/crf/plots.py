"""The PDF that the plots go into, and their common style."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import matplotlib as mpl
from matplotlib.backends.backend_pdf import PdfPages

PAGE = (11.7, 8.3)
LABEL_COLOURS = ("#555555", "#d55e00", "#0072b2")  # 1 and 2 are also their conditions'
STYLE = {
    "text.parse_math": False,  # a gene's name is not a formula
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def pdf_pages(file: BinaryIO) -> Iterator[PdfPages]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        with PdfPages(file, metadata={"CreationDate": None}) as pages:
            yield pages
