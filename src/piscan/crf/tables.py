"""Expression tables as the field's programs write them."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from piscan.crf.delimited import Table, find_table, headless_table
from piscan.crf.design import listing
from piscan.errors import PiscanError, UsageError
from piscan.files import StrPath
from piscan.sheets import fold

log = logging.getLogger(__name__)

GENE_HEADINGS = {"gene", "gene_id", "geneid", "gene id", "tracking_id"}
DIFF_COLUMNS = ("test_id", "sample_1", "sample_2", "status", "value_1", "value_2", "p_value")
READ_GROUP_COLUMNS = ("tracking_id", "condition", "replicate", "status", "fpkm")
FAILED = ["FAIL", "HIDATA"]  # Cuffdiff writes a value beside these, but has not estimated one
# Rows that are not genes: the summaries of htseq-count and STAR, and a spreadsheet's sum.
SUMMARIES = {
    f"{prefix}{name}"
    for prefix in ("", "__")
    for name in ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
}
SUMMARIES |= {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
SUMMARIES |= {"Total", "TOTAL", "total", "Totals", "Grand Total"}
_ALIGNERS_FILE = re.compile(r"/(accepted_hits|aligned\.[^/]*)\.[bs]am$")  # named by its folder
_ADDED_ENDINGS = re.compile(
    r"(\.?aligned\.(sortedbycoord\.)?out|\.(sorted|markdup|dedup|htseq|counts?|fpkm"
    r"|[bs]am|cram|txt|tsv|tab|gz))+$"
)


@dataclass(frozen=True)
class Expression:
    genes: list[str]
    values: np.ndarray  # by sample and gene; NaN where missing

    def only(self, genes: set[str]) -> "Expression":
        kept = [gene in genes for gene in self.genes]
        return Expression(list(compress(self.genes, kept)), self.values.compress(kept, axis=1))


def read_expression(
    path: StrPath,
    samples: Sequence[str],
    gene_column: str | None = None,
    max_p: float | None = None,
) -> Expression:
    """Read the named samples from a matrix, a Cuffdiff file or a folder of htseq-count files."""
    wanted = {_stem(sample) for sample in samples}

    def fit(header: list[str]) -> float:
        if _columns(header, DIFF_COLUMNS) or _columns(header, READ_GROUP_COLUMNS):
            return 1
        return len(wanted.intersection(map(_stem, header))) / len(wanted)

    table = None if Path(path).is_dir() else find_table(path, fit)
    if table and (columns := _columns(table.header, DIFF_COLUMNS)):
        return _read_diff(table, columns, samples, max_p)
    if max_p is not None:
        raise UsageError(f"{path}: --max-p needs the p-values of a Cuffdiff .diff file")
    if table is None:
        return _read_folder(source_files(path, samples))
    if columns := _columns(table.header, READ_GROUP_COLUMNS):
        return _read_read_groups(table, columns, samples)
    return _read_matrix(table, samples, gene_column)


def source_files(path: StrPath, samples: Sequence[str]) -> list[Path]:
    """The table itself or, from a folder, each sample's file."""
    if not Path(path).is_dir():
        return [Path(path)]
    files = sorted(file for file in Path(path).iterdir() if file.is_file())
    return [files[place] for place in _match(path, samples, [file.name for file in files])]


def _columns(header: list[str], names: Sequence[str]) -> list[int] | None:
    folded = [fold(heading) for heading in header]
    return [folded.index(name) for name in names] if set(names) <= set(folded) else None


def _stem(name: str) -> str:
    """A sample's name without the folder, endings and punctuation that programs add or change."""
    own = _ALIGNERS_FILE.sub("", fold(name)).rpartition("/")[2]
    dotted = re.sub(r"[\W_]+", ".", own)
    return re.sub(r"^x(?=\d)", "", _ADDED_ENDINGS.sub("", dotted))


def _match(path: StrPath, samples: Sequence[str], names: Sequence[str]) -> list[int]:
    """Each sample's place among `names`, by the strictest comparison that finds it."""
    places: dict[str, int] = {}
    for key in (str, fold, _stem):
        candidates = defaultdict(list)
        for place in sorted(set(range(len(names))) - set(places.values())):
            candidates[key(names[place])].append(place)
        for sample in samples:
            if sample not in places and (found := candidates.pop(key(sample), None)):
                if len(found) > 1:
                    both = listing(names[place] for place in found)
                    raise PiscanError(f"{path}: sample {sample!r} could be any of {both}")
                places[sample] = found[0]
    others = [name for place, name in enumerate(names) if place not in places.values() and name]
    if missing := [sample for sample in samples if sample not in places]:
        rest = f"; its other names are {listing(others)}" if others else ""
        raise PiscanError(f"{path}: lacks the sample sheet's {listing(missing)}{rest}")
    return [places[sample] for sample in samples]


def _read_matrix(table: Table, samples: Sequence[str], gene_column: str | None) -> Expression:
    columns = _match(table.path, samples, table.header)
    others = {place: fold(name) for place, name in enumerate(table.header) if place not in columns}
    names = {fold(gene_column)} if gene_column else GENE_HEADINGS
    candidates = [place for place, name in others.items() if name in names]
    if not candidates and (gene_column or not others):
        raise PiscanError(f"{table.path}: no column is named {gene_column or 'gene'!r}")
    gene = (candidates or list(others))[0]

    statuses: dict[int, int] = {}  # Cuffdiff's tracking files have one beside each value
    for sample, column in enumerate(columns):
        heading = fold(table.header[column]).rpartition("_")[0] + "_status"
        statuses |= {place: sample for place, name in others.items() if name == heading}
    if unused := [table.header[place] for place in others if place not in (gene, *statuses)]:
        log.info(f"{table.path}: columns not used: {listing(unused)}")
    (genes, *status_columns), values = table.read([gene, *statuses], columns)
    for sample, status in zip(statuses.values(), status_columns, strict=True):
        values[sample, np.isin(status, FAILED)] = np.nan
    return _only_genes(table, genes, values)


def _only_genes(table: Table, names: list[str], values: np.ndarray) -> Expression:
    """Without the rows that are summaries, or notes: words with no value beside them."""
    valueless = np.flatnonzero(np.isnan(values).all(axis=0))
    distinct = set(names)
    dropped = (distinct & SUMMARIES) | {names[row] for row in valueless if " " in names[row]}
    if "" in distinct:
        raise table.error(names.index(""), "the gene has no name")
    if len(distinct) < len(names):
        seen: dict[str, int] = {}
        for row, name in enumerate(names):
            if (first := seen.setdefault(name, row)) != row:
                raise table.error(row, f"gene {name!r} is also on line {table.lines[first]}")
    if dropped == distinct:
        raise PiscanError(f"{table.path}: no genes")
    expression = Expression(names, values)
    return expression.only(distinct - dropped) if dropped else expression


def _read_folder(files: list[Path]) -> Expression:
    first = _read_htseq(files[0])
    values = [first.values[0]]
    for file in files[1:]:
        part = _read_htseq(file)
        if part.genes == first.genes:
            values.append(part.values[0])
            continue
        places = _numbered(part.genes)
        if odd := places.keys() ^ first.genes:
            raise PiscanError(f"{file}: either it or {files[0].name} lacks {listing(sorted(odd))}")
        values.append(part.values[0, [places[gene] for gene in first.genes]])
    return Expression(first.genes, np.array(values))


def _numbered(names: list[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(dict.fromkeys(names))}


def _read_htseq(file: Path) -> Expression:
    table = headless_table(file)
    last = len(table.header) - 1
    # Extra columns are htseq-count's attributes. Numbers there would leave the count in doubt.
    if last < 1 or any(cell.isdigit() for cell in table.sample[0][1:last]):
        raise table.error(0, "expected a gene and one count, as htseq-count writes them")
    (genes,), values = table.read([0], [last])
    return _only_genes(table, genes, values)


def _read_read_groups(table: Table, columns: list[int], samples: Sequence[str]) -> Expression:
    """One row per gene and replicate. A sample is named condition_replicate, as in iPS_0."""
    (genes, conditions, replicates, status), values = table.read(columns[:4], columns[4:])
    values[:, np.isin(status, FAILED)] = np.nan
    names = [f"{c}_{r}" for c, r in zip(conditions, replicates, strict=True)]
    return _widen(table, genes, names, values[0], samples)[0]


def _read_diff(
    table: Table, columns: list[int], samples: Sequence[str], max_p: float | None
) -> Expression:
    """One row per gene and pair of samples, with both values and the test between them."""
    (genes, first, second, status), numbers = table.read(columns[:4], columns[4:])
    numbers[:, np.isin(status, FAILED)] = np.nan
    wide, used = _widen(table, genes * 2, first + second, numbers[:2].ravel(), samples)
    if max_p is None:
        return wide
    passed = (np.array(status) == "OK") & (numbers[2] < max_p) & used.reshape(2, -1).all(axis=0)
    if not (kept := set(compress(genes, passed))):
        raise PiscanError(f"{table.path}: no gene has a test with p < {max_p:g}")
    log.info(f"{len(kept):,} of {len(wide.genes):,} genes have a test with p < {max_p:g}")
    return wide.only(kept)


def _widen(
    table: Table, genes: list[str], names: list[str], values: np.ndarray, samples: Sequence[str]
) -> tuple[Expression, np.ndarray]:
    """Records of gene, sample and value as a matrix, and which records are of `samples`."""
    available = list(_numbered(names))
    sample_places = _numbered([available[i] for i in _match(table.path, samples, available)])
    places = np.array([sample_places.get(name, -1) for name in names])
    gene_places = _numbered(list(compress(genes, places >= 0)))
    records = np.flatnonzero((places >= 0) & ~np.isnan(values))
    cells = places[records], np.array([gene_places[genes[i]] for i in records], int)
    wide = np.full((len(samples), len(gene_places)), np.nan)
    wide[cells] = values[records]
    if len(clashes := records[~np.isclose(wide[cells], values[records], rtol=1e-4, atol=0)]):
        gene, name = genes[clashes[0]], names[clashes[0]]
        raise table.error(
            clashes[0] % len(table.lines), f"gene {gene!r} has two values in {name!r}"
        )
    return Expression(list(gene_places), wide), places >= 0
