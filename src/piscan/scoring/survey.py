"""What a library says about its own reads. docs/default-model.md explains the reasoning."""

from dataclasses import dataclass

import numpy as np

from piscan.scoring.model import Layer
from piscan.scoring.screen import Screen
from piscan.scoring.signature import ONE_U, SIGNATURES, Tally, by_chance, signatures, with_signature
from piscan.sequences import MAX_LENGTH, MIN_LENGTH, Sequences

PURE_EXCESS = 2 / 3  # the excess of piRNAs alone, unless the library shows a higher one
LOWEST, HIGHEST = 0.001, 0.99  # no prior is certain

# miRNAs and siRNAs are this long at most, and Argonautes favour 1U too.
LONGEST_DICER, DICER_ONE_U_BIAS = 23, 0.15
# A population needs this excess, by this many standard errors, over some span of lengths.
MIN_EXCESS, STANDARD_ERRORS = 0.1, 3
# A nuclease or ligase may favour 1U at every length. Up to this much shows in the longest reads.
MAX_ENZYME_EXCESS, LONGEST_PIRNA = 0.35, 34
# Within Dicer's lengths it must be purer than siRNAs and more varied than miRNAs.
MIN_SHORT_EXCESS, MIN_SHORT_FAMILIES = 0.5, 500
MAX_SHORT_LIST = 200

MAX_RANKED = 20_000  # enough to see whether scores work in this library
BORROWED_FAMILIES = 20  # from the neighbouring lengths, which matters only where there are few
# The most abundant families are judged apart, at these odds that they are background.
MAX_ABUNDANT, ABUNDANT_ODDS = 2000, 100
# So is one like a size marker: this share of the long reads, and this many times the 20th family.
DOMINANT_SHARE, DOMINANT_LEAD = 0.1, 50

LENGTHS = np.arange(MAX_LENGTH + 1)


@dataclass(frozen=True)
class Population:
    """The unscreened families at the lengths where most of those with 1U are piRNAs."""

    shortest: int  # nine in ten are within these lengths
    longest: int
    families: int
    one_u: float
    ten_a: float  # among those without 1U


@dataclass(frozen=True)
class Survey:
    """A library's shares of piRNA among its unscreened families."""

    population: Population | None
    shares: np.ndarray  # by signature and length
    usual_log_odds: np.ndarray  # the first layer's mean, by signature and length
    score_weight: float
    # The most abundant families, when they are poorer in piRNA than the rest, and their shares.
    abundant: Screen | None
    abundant_shares: np.ndarray  # by signature

    def log_odds(self, sequences: Sequences, scored: np.ndarray) -> np.ndarray:
        """Start from the share among a sequence's peers, and add how it scores beside them."""
        signature = signatures(sequences)
        cell = signature * len(LENGTHS) + sequences.lengths
        prior = logit(self.shares).ravel()[cell]
        if self.abundant:
            among = self.abundant.reasons(sequences) != 0
            prior[among] = np.minimum(prior[among], logit(self.abundant_shares)[signature[among]])
        return prior + self.score_weight * (scored - self.usual_log_odds.ravel()[cell])

    def shares_to_json(self) -> dict[str, dict[str, float]]:
        return {
            name: {str(length): round(row[length], 4) for length in LENGTHS[MIN_LENGTH:]}
            for name, row in zip(("neither", "10A", "1U"), self.shares.tolist(), strict=True)
        }


def logit(probability: np.ndarray) -> np.ndarray:
    bounded = probability.astype(float).clip(1e-7, 1 - 1e-7)
    return np.log(bounded / (1 - bounded))


def is_short_list_of_21u(unscreened: Sequences, distinct: int) -> bool:
    """Whether most are like the worm's piRNAs, of which a survey needs more to tell either way."""
    alike = (unscreened.lengths <= LONGEST_DICER) & (signatures(unscreened) == ONE_U)
    return distinct < MAX_SHORT_LIST and 2 * int(alike.sum()) > distinct


def survey(
    sequences: Sequences,
    counts: np.ndarray,
    is_founder: np.ndarray,
    layer: Layer,
    least_weight: float,
) -> Survey:
    """From one unscreened sequence per family and length, most abundant first.

    Only founders are independent of each other, so they decide whether there is a population.
    """
    lengths, signature = sequences.lengths, signatures(sequences)
    chance = by_chance(sequences, DICER_ONE_U_BIAS * (lengths <= LONGEST_DICER))

    def tally(which: np.ndarray | slice) -> Tally:
        return Tally.of(signature[which], chance[:, which], lengths[which], len(LENGTHS))

    families, by_length = tally(is_founder), _smoothed(tally(slice(None)))
    excess = by_length.excess() * _populated_lengths(families)

    long = np.flatnonzero((lengths > LONGEST_DICER) & (excess[lengths] > 0))
    long = long[:: len(long) // MAX_RANKED + 1]
    extremes, gap = _extremes(sequences.take(long), chance[:, long], layer)
    pure_excess = max(PURE_EXCESS, by_length.excess(STANDARD_ERRORS).max(), extremes[1])
    worst, best = logit((extremes / pure_excess).clip(0.1, 0.9))
    score_weight = min(max((best - worst) / gap, least_weight), 1)

    population = _population(families, _shares(by_length, excess, pure_excess))
    excess *= population is not None  # so that calls and verdict agree

    evidence = -np.log(by_length.enrichment(excess))[signature, lengths]
    top = np.flatnonzero(_is_abundant_background(counts, lengths, evidence) & (excess[lengths] > 0))
    abundant = tally(top).pooled(np.ones((len(LENGTHS), 1)))
    return Survey(
        population,
        _shares(by_length, excess, pure_excess),
        _cell_means(logit(layer.probabilities(sequences)), signature, lengths),
        score_weight,
        Screen.build({"contaminant": sequences.take(top).to_strings()}) if len(top) else None,
        _shares(abundant, abundant.excess(standard_errors=1), pure_excess).ravel(),
    )


def _smoothed(by_length: Tally) -> Tally:
    neighbours = np.abs(LENGTHS[:, None] - LENGTHS) == 1
    borrowed = BORROWED_FAMILIES / np.maximum(by_length.families @ neighbours, BORROWED_FAMILIES)
    return by_length.pooled(np.eye(len(LENGTHS)) + neighbours * borrowed)


def _extremes(sequences: Sequences, chance: np.ndarray, layer: Layer) -> tuple[np.ndarray, float]:
    """The excess in the worst- and best-scoring fifths, and the log odds between their scores.

    Scores are taken with the signature hidden, so a difference shows that they tell this
    library's piRNAs from its background. Each excess is moved a standard error towards the other.
    """
    lengths, log_odds = sequences.lengths, logit(layer.probabilities(with_signature(sequences)))
    log_odds -= np.bincount(lengths, log_odds)[lengths] / np.bincount(lengths)[lengths]
    fifth = np.argsort(np.argsort(log_odds, kind="stable")) * 5 // max(len(lengths), 1)
    tally = Tally.of(signatures(sequences), chance, fifth, 5)
    means = np.bincount(fifth, log_odds, 5) / np.maximum(tally.families, 1)
    return np.array([tally.excess(-1)[0], tally.excess(1)[-1]]), max(means[-1] - means[0], 1)


def _populated_lengths(by_length: Tally) -> np.ndarray:
    """Every length if there are piRNAs beyond Dicer's; otherwise only one like the worm's 21U."""
    first, last = np.add(np.triu_indices(MAX_LENGTH - LONGEST_DICER), LONGEST_DICER + 1)
    spans = by_length.pooled((first <= LENGTHS[:, None]) & (LENGTHS[:, None] <= last))
    is_pure = by_length.excess(STANDARD_ERRORS) >= MIN_SHORT_EXCESS
    is_varied = by_length.families >= MIN_SHORT_FAMILIES
    longest = by_length.pooled(LENGTHS[:, None] > LONGEST_PIRNA)
    needed = MIN_EXCESS + min(longest.excess(standard_errors=2)[0], MAX_ENZYME_EXCESS)
    return (spans.excess(STANDARD_ERRORS).max() >= needed) | (is_pure & is_varied)


def _shares(tally: Tally, excess: np.ndarray, pure_excess: float) -> np.ndarray:
    """Bayes' rule: what is not piRNA takes each signature by chance."""
    not_pirna = np.maximum(1 - excess / pure_excess, 0)
    return (1 - not_pirna / tally.enrichment(excess)).clip(LOWEST, HIGHEST)


def _is_abundant_background(
    counts: np.ndarray, lengths: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """The most abundant families, down to the count that best sets them apart from the piRNAs.

    `evidence` is the log of how much likelier each one's signature is if it arose by chance.
    """
    total = np.cumsum(evidence)[:-1][:MAX_ABUNDANT]
    total[np.diff(counts[: len(total) + 1]) == 0] = 0  # a cut falls between two counts
    cut = counts[total.argmax()] if total.max(initial=0) > np.log(ABUNDANT_ODDS) else np.inf
    is_long = lengths > LONGEST_DICER
    twentieth = counts[is_long][19:].max(initial=1)
    dominant = max(DOMINANT_SHARE * counts[is_long].sum(), DOMINANT_LEAD * twentieth)
    return (counts >= cut) | (is_long & (counts > dominant))


def _cell_means(values: np.ndarray, signature: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """By signature and length. The signature's own mean counts as one more value in each."""
    cell, shape = signature * len(LENGTHS) + lengths, (len(SIGNATURES), len(LENGTHS))
    sums, sizes = (np.bincount(cell, w, np.prod(shape)).reshape(shape) for w in (values, None))
    overall = sums.sum(axis=1) / np.maximum(sizes.sum(axis=1), 1)
    return (sums + overall[:, None]) / (sizes + 1)


def _population(by_length: Tally, shares: np.ndarray) -> Population | None:
    called = (shares[ONE_U] >= 0.5) & (by_length.families > 0)
    if not called.any():
        return None
    neither, ten_a, one_u = by_length.observed[:, called].sum(axis=1).tolist()
    below = np.cumsum(by_length.families * called)
    shortest, longest = np.searchsorted(below, np.array([0.05, 0.95]) * below[-1]).tolist()
    families = round(below[-1])
    return Population(
        shortest, longest, families, one_u / families, ten_a / max(ten_a + neither, 1)
    )
