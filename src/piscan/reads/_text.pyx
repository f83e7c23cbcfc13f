"""FASTQ, FASTA, plain lists and calls tables.

`frame` finds the whole records in the next bytes, and must see a file's bytes in order. `extract`
does the work per base, for any frame in any thread.
"""

import numpy as np

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memmove

from piscan._digits cimport whole_number, write_number
from piscan._records cimport MAX_NAME, Record, Records, bases_of, end_of, name_of

from piscan.reads.faults import MAX_RECORD_BYTES, TOO_LARGE, bad_record

cdef enum:
    SPACE = 0x80
    INVALID = 0xFF

cdef uint8_t[256] LETTERS = [INVALID] * 256
for letter in map(ord, "ACGTRYSWKMBDHVNX."):
    LETTERS[letter] = LETTERS[letter | 0x20] = letter
LETTERS[ord("U")] = LETTERS[ord("u")] = ord("T")
LETTERS[ord("=")] = ord("=")
for letter in map(ord, " \t\r\n"):
    LETTERS[letter] = SPACE

cdef enum Outcome:
    FOUND
    NEEDS_MORE
    NO_AT_SIGN
    NO_PLUS_LINE
    OTHER_NAME
    QUALITY_LENGTH
    CUT_SHORT
    BAD_ROW
    BAD_BASE
    BAD_QUALITY
    LONG_NAME
    TOO_BIG

PROBLEMS = {
    NO_AT_SIGN: "a FASTQ record must start with '@'",
    NO_PLUS_LINE: "the '+' line is missing",
    OTHER_NAME: "the '+' line names another read",
    QUALITY_LENGTH: "the sequence and its qualities differ in length",
    CUT_SHORT: "the file ends in the middle of this record",
    BAD_ROW: "this is not a row as piscan writes them: whole numbers, all columns, one header",
    BAD_BASE: "{} is not a nucleotide",
    BAD_QUALITY: "{} is not a quality",
    LONG_NAME: f"the name is longer than the limit of {MAX_NAME:,} characters",
    TOO_BIG: TOO_LARGE,
}

cdef struct Span:
    uint32_t name, name_end, bases, bases_end, qualities, qualities_end
    uint64_t count, position  # 0 unless the file states them
    bint is_contaminant

cdef struct Cursor:
    const uint8_t *data
    Py_ssize_t size
    bint final  # no bytes follow these
    Py_ssize_t next, lines  # where the next line starts, and how many were taken
    Py_ssize_t start, end  # of the last line taken, without trailing white space


cdef inline bint take_line(Cursor *at) noexcept nogil:
    if at.next >= at.size:
        return False
    cdef const uint8_t *newline = <uint8_t *>memchr(at.data + at.next, c"\n", at.size - at.next)
    if newline == NULL and not at.final:
        return False
    at.start = at.next
    at.end = at.size if newline == NULL else newline - at.data
    at.next = min(at.end + 1, at.size)
    at.lines += 1
    while at.end > at.start and LETTERS[at.data[at.end - 1]] == SPACE:
        at.end -= 1
    return True


cdef inline bint take_filled_line(Cursor *at) noexcept nogil:
    while take_line(at):
        if at.end > at.start:
            while LETTERS[at.data[at.start]] == SPACE:
                at.start += 1
            return True
    return False


cdef inline Outcome ran_out(const Cursor *at) noexcept nogil:
    return CUT_SHORT if at.final else NEEDS_MORE


cdef inline Outcome frame_fastq(Cursor *at, Span *span) noexcept nogil:
    cdef Py_ssize_t bases = 0, qualities = 0, repeated
    if at.data[at.start] != c"@":
        return NO_AT_SIGN
    span.name, span.name_end = at.start + 1, at.end
    span.bases = span.bases_end = at.next
    while True:
        if not take_line(at):
            return ran_out(at)
        if at.data[at.start] == c"+":
            break
        if at.data[at.start] == c"@":
            return NO_PLUS_LINE
        bases += at.end - at.start
        span.bases_end = at.end
    repeated = at.end - at.start - 1
    if repeated and (
        repeated > span.name_end - span.name
        or memcmp(at.data + at.start + 1, at.data + span.name, repeated)
    ):
        return OTHER_NAME
    span.qualities = span.qualities_end = at.next
    while qualities < bases:
        if not take_line(at):
            return ran_out(at)
        qualities += at.end - at.start
        span.qualities_end = at.end
    return FOUND if qualities == bases else QUALITY_LENGTH


cdef inline bint name_is_next(const Cursor *at) noexcept nogil:
    cdef Py_ssize_t i = at.next
    while i < at.size and (at.data[i] == c" " or at.data[i] == c"\t"):
        i += 1
    return i < at.size and at.data[i] == c">"


cdef inline Outcome frame_fasta(Cursor *at, Span *span) noexcept nogil:
    span.name, span.name_end = at.start + 1, at.end
    span.bases = span.bases_end = at.next
    while not name_is_next(at):
        if not take_line(at):
            return FOUND if at.final else NEEDS_MORE
        span.bases_end = at.end
    return FOUND


cdef inline Outcome frame_row(Cursor *at, Span *span, int columns) noexcept nogil:
    """name, sequence, length, count, six more, and first_seen if there are eleven columns."""
    cdef Py_ssize_t starts[12]
    cdef Py_ssize_t i, found = 1
    if at.data[at.next - 1] != c"\n":
        return CUT_SHORT
    starts[0] = at.start
    for i in range(at.start, at.end):
        if at.data[i] == c"\t":
            if found == columns:
                return BAD_ROW
            starts[found] = i + 1
            found += 1
    if found != columns:
        return BAD_ROW
    span.name, span.name_end = starts[0], starts[1] - 1
    span.bases, span.bases_end = starts[1], starts[2] - 1
    if at.data[span.bases] == c"*":
        span.bases += 1
    if not whole_number(at.data + starts[3], starts[4] - starts[3] - 1, &span.count):
        return BAD_ROW
    span.is_contaminant = at.data[starts[5]] == c"c"
    if columns == 11:
        if not whole_number(at.data + starts[10], at.end - starts[10], &span.position):
            return BAD_ROW
        if not 0 < span.position < 1ull << 32:
            return BAD_ROW
    return FOUND if span.count else BAD_ROW


cdef inline Py_ssize_t copy_bases(
    const uint8_t *text, Py_ssize_t length, uint8_t *to, bint spaces_allowed
) noexcept nogil:
    """Return how many bases were written, or ~i if text[i] is none."""
    cdef uint8_t seen = 0, base
    cdef Py_ssize_t i, written = 0
    for i in range(length):
        base = to[i] = LETTERS[text[i]]
        seen |= base
    if seen < SPACE:
        return length
    for i in range(length):
        base = LETTERS[text[i]]
        if base < SPACE:
            to[written] = base
            written += 1
        elif base == INVALID or not (spaces_allowed or ends_line(text + i, text + length)):
            return ~i
    return written


cdef inline Py_ssize_t first_bad_quality(const uint8_t *text, Py_ssize_t length) noexcept nogil:
    cdef uint8_t highest = 0
    cdef Py_ssize_t i
    for i in range(length):
        highest = max(highest, <uint8_t>(text[i] - c"!"))
    if highest > c"~" - c"!":
        for i in range(length):
            if not c"!" <= text[i] <= c"~" and not ends_line(text + i, text + length):
                return i
    return -1


cdef inline bint ends_line(const uint8_t *at, const uint8_t *end) noexcept nogil:
    while at < end and at[0] != c"\n" and LETTERS[at[0]] == SPACE:
        at += 1
    return at == end or at[0] == c"\n"


cdef enum Format:
    FASTQ
    FASTA
    LIST
    CALLS

FORMATS = {"FASTQ": FASTQ, "FASTA": FASTA, "list": LIST, "calls table": CALLS}


cdef class TextParser:
    cdef Format format
    cdef int columns
    cdef bytes carry
    cdef Py_ssize_t lines
    cdef readonly Py_ssize_t records

    def __init__(self, format, lines_skipped, columns=0):
        self.format, self.lines, self.columns = FORMATS[format], lines_skipped, min(columns, 11)
        self.carry = b""

    def frame(self, block, bint final):
        cdef bytes data = self.carry + block
        cdef Cursor at = Cursor(data, len(data), final, 0, 0, 0, 0)
        cdef Py_ssize_t found = 0, used = 0, lines = 0, limit = MAX_RECORD_BYTES
        cdef Outcome outcome = FOUND
        cdef uint8_t[::1] room
        cdef Span *span
        spans = np.empty((at.size // 32 + 1) * sizeof(Span), np.uint8)
        while True:
            room = spans
            with nogil:
                while found < room.shape[0] // <Py_ssize_t>sizeof(Span):
                    if not take_filled_line(&at):
                        used, lines, outcome = at.next, at.lines, NEEDS_MORE
                        break
                    span = <Span *>&room[0] + found
                    outcome = self.frame_record(&at, span)
                    if at.next - used > limit:
                        outcome = TOO_BIG
                    if outcome != FOUND:
                        break
                    found += 1
                    used, lines = at.next, at.lines
            if outcome != FOUND:
                break
            spans = np.concatenate([spans, np.empty_like(spans)])
        if outcome == NEEDS_MORE and at.size - used > limit:
            outcome = TOO_BIG
        if outcome != NEEDS_MORE:
            raise bad_record(self.records + found, PROBLEMS[outcome], self.lines + at.lines)
        frame = data, spans, found, self.records, self.lines
        self.carry = data[used:]
        self.records += found
        self.lines += lines
        return frame

    cdef inline Outcome frame_record(self, Cursor *at, Span *span) noexcept nogil:
        span[0] = Span(0, 0, at.start, at.end, 0, 0, 0, 0, False)
        if self.format == FASTQ:
            return frame_fastq(at, span)
        if self.format == FASTA:
            return frame_fasta(at, span)
        if self.format == CALLS:
            return frame_row(at, span, self.columns)
        return FOUND

    def extract(self, frame):
        cdef bytes data
        cdef const uint8_t[::1] spans
        cdef Py_ssize_t size, first, i, length, culprit = 0, contaminants = 0
        data, spans, size, first, lines = frame
        cdef uint8_t[::1] memory = np.empty(len(data) + size * (sizeof(Record) + 20) + 1, np.uint8)
        cdef uint64_t[::1] addresses = np.empty(size, np.uint64)
        cdef const uint8_t *text = data
        cdef const Span *span
        cdef Record *record = <Record *>&memory[0]
        cdef Outcome outcome = FOUND
        with nogil:
            for i in range(size):
                span = <Span *>&spans[0] + i
                if span.name_end - span.name > MAX_NAME:
                    outcome, culprit = LONG_NAME, span.name
                    break
                record[0] = Record(first + i, span.count, 0, 0, 0, span.name_end - span.name)
                if span.position:
                    record.position = span.position - 1
                if self.format == LIST:
                    record.name_length = write_number(first + i + 1, name_of(record))
                else:
                    memmove(name_of(record), text + span.name, record.name_length)
                length = copy_bases(
                    text + span.bases, span.bases_end - span.bases, bases_of(record),
                    self.format == FASTA,
                )
                if length < 0:
                    outcome, culprit = BAD_BASE, span.bases + ~length
                    break
                record.length = length
                length = span.qualities_end - span.qualities
                length = first_bad_quality(text + span.qualities, length)
                if length >= 0:
                    outcome, culprit = BAD_QUALITY, span.qualities + length
                    break
                contaminants += span.is_contaminant
                addresses[i] = <uint64_t>record
                record = <Record *>end_of(record)
        if outcome != FOUND:
            problem = PROBLEMS[outcome].format(repr(data[culprit:culprit + 1])[1:])
            raise bad_record(first + i, problem, lines + data.count(b"\n", 0, culprit) + 1)
        return Records(addresses, memory), {"contaminant": contaminants}
