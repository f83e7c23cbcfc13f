"""The Jinja environment of every page. Whatever is put into a page is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from piscan import __version__
from piscan.output.palette import CLASS_COLOURS


def percent(value: float | None) -> str:
    return "NA" if value is None else "<0.1%" if 0 < value < 5e-4 else f"{value:.1%}"


def number(value: float | None, decimals: int = 0) -> str:
    return "NA" if value is None else f"{value:,.{decimals}f}".replace("-", "−")


PAGES = Environment(
    loader=PackageLoader("piscan.output"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
PAGES.filters |= {"percent": percent, "number": number}
PAGES.globals |= {"version": __version__, "class_colours": CLASS_COLOURS}
