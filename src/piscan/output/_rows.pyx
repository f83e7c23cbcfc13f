"""Writes the rows of calls and feature tables."""

import numpy as np

from libc.math cimport isnan
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcpy

from piscan._digits cimport put_number, write_number
from piscan._records cimport Record, Records, bases_of, fetch, name_of

from piscan.scoring.calls import CALLS, FUNCTION_THRESHOLD, FUNCTIONS, REASONS

cdef enum:
    WIDEST_REST = 160  # of a row, besides its name and sequence

cdef struct Word:
    uint8_t text[23]
    uint8_t length

cdef Word[32] CALL_WORDS, REASON_WORDS, FUNCTION_WORDS


cdef fill(Word *words, names):
    for i, name in enumerate(names):
        text = f"\t{name}".encode()
        memcpy(words[i].text, <char *>text, len(text))
        words[i].length = len(text)


fill(CALL_WORDS, CALLS)
fill(REASON_WORDS, REASONS)
fill(FUNCTION_WORDS, (*FUNCTIONS, "NA"))


cdef inline uint8_t *put_word(uint8_t *to, const Word *word) noexcept nogil:
    memcpy(to, word, sizeof(Word))
    return to + word.length


cdef inline uint8_t *put_missing(uint8_t *to) noexcept nogil:
    memcpy(to, b"\tNA", 3)
    return to + 3


cdef inline uint8_t *put_fraction(uint8_t *to, float value) noexcept nogil:
    if isnan(value):
        return put_missing(to)
    cdef uint32_t digits = <uint32_t>(<double>value * 100000 + 0.5)
    cdef int place
    for place in range(7, 2, -1):
        to[place] = c"0" + digits % 10
        digits //= 10
    to[0], to[1], to[2] = c"\t", c"0" + digits, c"."
    return to + 8


cdef inline bint is_formula(const uint8_t *name, Py_ssize_t length) noexcept nogil:
    """Whether a spreadsheet would work it out. A leftover @ does nothing without a call."""
    if name[0] == c"@":
        return memchr(name, c"(", length) != NULL or memchr(name, c"|", length) != NULL
    return name[0] == c"=" or name[0] == c"+" or name[0] == c"-"


cdef inline uint8_t *put_name(uint8_t *to, const Record *record) noexcept nogil:
    cdef const uint8_t *name = name_of(record)
    cdef Py_ssize_t i, length = record.name_length
    cdef uint8_t letter
    if length == 0:
        memcpy(to, b"NA", 2)
        return to + 2
    if is_formula(name, length):
        to[0] = c"'"
        to += 1
    for i in range(length):  # a control character or a quotation mark would break the row
        letter = name[i]
        to[i] = c"_" if letter < c" " else c"'" if letter == c'"' else letter
    return to + length


def format_rows(Records records, calls, const int64_t[::1] first_seen=None):
    cdef const uint8_t[::1] call = calls.call, reason = calls.reason
    cdef const float[::1] score = calls.score, probability = calls.probability
    cdef const float[::1] function_score = calls.function_score
    cdef float threshold = FUNCTION_THRESHOLD
    cdef bint ranked = first_seen is not None
    text = np.empty(records.nbytes() + records.size * WIDEST_REST + 1, np.uint8)
    cdef uint8_t[::1] view = text
    cdef uint8_t *to = &view[0]
    cdef const Record *record
    cdef Py_ssize_t i, function
    with nogil:
        for i in range(records.size):
            record = fetch(records, i)
            to = put_name(to, record)
            to[0], to[1] = c"\t", c"*"
            memcpy(to + 1, bases_of(record), record.length)
            to += 1 + max(record.length, 1u)
            to = put_number(to, record.length)
            to = put_number(to, record.count)
            to = put_word(to, &CALL_WORDS[call[i]])
            to = put_word(to, &REASON_WORDS[reason[i]])
            to = put_fraction(to, score[i])
            to = put_fraction(to, probability[i])
            function = 2 if isnan(function_score[i]) else function_score[i] >= threshold
            to = put_word(to, &FUNCTION_WORDS[function])
            to = put_fraction(to, function_score[i])
            if ranked:
                to = put_number(to, first_seen[i])
            to[0] = c"\n"
            to += 1
    return text.data[:to - &view[0]]


cdef inline uint8_t *put_feature(uint8_t *to, double value) noexcept nogil:
    """Ten decimals of a value from 0 to 1, without trailing zeros."""
    cdef int64_t digits = <int64_t>(value * 1e10 + 0.5)
    cdef Py_ssize_t length = 11
    to[0] = c"\t"
    if digits == 0:
        to[1] = c"0"
        return to + 2
    write_number(digits + 100_000_000_000ll, to + 1)
    to[1], to[2] = to[2], c"."
    while to[length + 1] == c"0":
        length -= 1
    return to + length + 2 - (length == 1)


def format_features(Records records, const uint8_t[::1] has_vector, const double[:, ::1] vectors):
    """A row for each record: its name, then the next vector, or NAs if it has none."""
    text = np.empty(records.nbytes() + records.size * (13 * vectors.shape[1] + 4) + 1, np.uint8)
    cdef uint8_t[::1] view = text
    cdef uint8_t *to = &view[0]
    cdef Py_ssize_t i, column, row = 0
    with nogil:
        for i in range(records.size):
            to = put_name(to, records.items[i])
            for column in range(vectors.shape[1]):
                to = put_feature(to, vectors[row, column]) if has_vector[i] else put_missing(to)
            row += has_vector[i]
            to[0] = c"\n"
            to += 1
    return text.data[:to - &view[0]]
