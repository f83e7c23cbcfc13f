"""Expression tables as the field's programs write them."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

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
_SUMMARY = re.compile(
    "__.*|(N_)?(no_?feature|ambiguous)|too_low_aQual|not_aligned|alignment_not_unique"
    "|N_unmapped|N_multimapping|(grand )?totals?",
    re.IGNORECASE,
)
_ADDED_ENDINGS = re.compile(
    r"(\.?aligned\.(sortedbycoord\.)?out|\.(sorted|markdup|dedup|htseq|counts?|fpkm"
    r"|[bs]am|cram|txt|tsv|tab|gz))+$"
)


@dataclass(frozen=True)
class Expression:
    genes: list[str]
    values: np.ndarray  # by gene and sample; NaN where missing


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
    dotted = re.sub(r"[\W_]+", ".", fold(name).rpartition("/")[2])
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
        rest = f"; not in the sheet: {listing(others)}" if others else ""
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
        values[np.isin(status, FAILED), sample] = np.nan
    return _without_summaries(table, genes, values)


def _without_summaries(table: Table, genes: list[str], values: np.ndarray) -> Expression:
    summaries = [row for row, gene in enumerate(genes) if _SUMMARY.fullmatch(gene)]
    distinct = set(genes)
    if "" in distinct:
        raise table.error(genes.index(""), "the gene has no name")
    if len(distinct) < len(genes):
        first: dict[str, int] = {}
        row = next(row for row, gene in enumerate(genes) if first.setdefault(gene, row) != row)
        raise table.error(
            row, f"gene {genes[row]!r} is also on line {table.lines[first[genes[row]]]}"
        )
    if len(summaries) == len(genes):
        raise PiscanError(f"{table.path}: no genes")
    for row in reversed(summaries):
        del genes[row]
    return Expression(genes, np.delete(values, summaries, axis=0) if summaries else values)


def _read_folder(files: list[Path]) -> Expression:
    parts = [_read_htseq(file) for file in files]
    genes = parts[0].genes
    columns = []
    for file, part in zip(files, parts, strict=True):
        order = slice(None) if part.genes == genes else pd.Index(part.genes).get_indexer(genes)
        if part.genes != genes and (odd := set(genes).symmetric_difference(part.genes)):
            raise PiscanError(f"{file}: either it or {files[0].name} lacks {listing(sorted(odd))}")
        columns.append(part.values[order])
    return Expression(genes, np.hstack(columns))


def _read_htseq(file: Path) -> Expression:
    table = headless_table(file)
    last = len(table.header) - 1
    # Extra columns are htseq-count's attributes. Numbers there would leave the count in doubt.
    if last < 1 or any(cell.isdigit() for cell in table.rows[-1].split(b"\t")[1:last]):
        raise table.error(-1, "expected a gene and one count, as htseq-count writes them")
    (genes,), values = table.read([0], [last])
    return _without_summaries(table, genes, values)


def _read_read_groups(table: Table, columns: list[int], samples: Sequence[str]) -> Expression:
    """One row per gene and replicate. A sample is named condition_replicate, as in iPS_0."""
    (genes, conditions, replicates, status), values = table.read(columns[:4], columns[4:])
    values[np.isin(status, FAILED)] = np.nan
    names = [f"{c}_{r}" for c, r in zip(conditions, replicates, strict=True)]
    return _widen(table, genes, names, values[:, 0], samples)[0]


def _read_diff(
    table: Table, columns: list[int], samples: Sequence[str], max_p: float | None
) -> Expression:
    """One row per gene and pair of samples, with both values and the test between them."""
    (genes, first, second, status), numbers = table.read(columns[:4], columns[4:])
    numbers[np.isin(status, FAILED)] = np.nan
    wide, used = _widen(table, genes * 2, first + second, numbers[:, :2].ravel("F"), samples)
    if max_p is None:
        return wide
    passed = (np.array(status) == "OK") & (numbers[:, 2] < max_p) & used.reshape(2, -1).all(axis=0)
    kept = pd.Index(wide.genes).isin([genes[row] for row in np.flatnonzero(passed)])
    if not kept.any():
        raise PiscanError(f"{table.path}: no gene has a test with p < {max_p:g}")
    log.info(f"{kept.sum():,} of {len(kept):,} genes have a test with p < {max_p:g}")
    return Expression([wide.genes[row] for row in np.flatnonzero(kept)], wide.values[kept])


def _widen(
    table: Table, genes: list[str], names: list[str], values: np.ndarray, samples: Sequence[str]
) -> tuple[Expression, np.ndarray]:
    """Records of gene, sample and value as a matrix, and which records are of `samples`."""
    rows, distinct_genes = pd.factorize(np.array(genes, object))
    columns, distinct_names = pd.factorize(np.array(names, object))
    chosen = _match(table.path, samples, list(distinct_names))
    places = pd.Index(chosen).get_indexer(columns)
    records = np.flatnonzero((places >= 0) & ~np.isnan(values))
    cells = rows[records], places[records]
    wide = np.full((len(distinct_genes), len(samples)), np.nan)
    wide[cells] = values[records]
    if len(clashes := records[~np.isclose(wide[cells], values[records], rtol=1e-4, atol=0)]):
        gene, name = genes[clashes[0]], names[clashes[0]]
        raise table.error(clashes[0] % len(table.rows), f"gene {gene!r} has two values in {name!r}")
    return Expression(list(distinct_genes), wide), places >= 0
