"""The fast way through a table's plain rows. Whatever is not plain is left to delimited.py."""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t

cdef double POWERS_OF_TEN[19]
POWERS_OF_TEN[:] = [float(10**power) for power in range(19)]


cdef inline char *read_number(char *start, char mark, double *value) except NULL:
    """Return where the number ends. NA, or no number at all, reads as NaN."""
    cdef bint is_negative = start[0] == c"-"
    cdef char *at = start + is_negative
    cdef char *point = NULL
    cdef uint64_t digits = 0
    if not c"0" <= at[0] <= c"9":
        value[0] = NAN
        return start + 2 if start[0] == c"N" and start[1] == c"A" else start
    while True:
        if c"0" <= at[0] <= c"9":
            digits = digits * 10 + (at[0] - c"0")
        elif at[0] == mark and not point:
            point = at
        else:
            break
        at += 1
    if at - start > 19 or digits >> 53 or at[0] == c"e" or at[0] == c"E":
        value[0] = PyOS_string_to_double(start, &at, NULL)
        return at
    value[0] = <int64_t>digits
    if point:  # two exact doubles, so their quotient is correctly rounded
        value[0] /= POWERS_OF_TEN[at - point - 1]
    if is_negative:
        value[0] = -value[0]
    return at


cdef inline bint is_plain_text(const char *start, const char *end) noexcept:
    """Neither empty, nor padded, nor escaped."""
    return start < end and c"'" < start[0] < 127 and c" " < (end - 1)[0] < 127


def read_plain_rows(
    list rows, bytes marks, const int[::1] targets, list texts, double[:, ::1] values
):
    """Fill in each plain row's cells, and return the places of the other rows.

    `marks` are the separator and the decimal mark, which must differ.
    Column c goes to values[targets[c]], or with a target below zero to texts[-1 - targets[c]].
    A target of len(values) drops it.
    """
    cdef char between = marks[0], decimal = marks[1], closing
    cdef char *at
    cdef char *start
    cdef char *stop
    cdef char *end
    cdef Py_ssize_t place, column, target, last = targets.shape[0] - 1
    cdef bytes row
    others = []
    for place, row in enumerate(rows):
        at = row
        end = at + len(row)  # Python puts a NUL here, which ends any number
        for column in range(last + 1):
            target = targets[column]
            if at[0] == c" ":
                break
            if 0 <= target < values.shape[0]:
                at = read_number(at, decimal, &values[target, place])
            else:
                closing = c'"' if at[0] == c'"' else between
                start = stop = at + (closing != between)
                while stop < end and stop[0] != closing:
                    stop += 1
                at = stop + (closing != between)
                if at > end:
                    break
                if target < 0:
                    if not is_plain_text(start, stop):
                        break
                    texts[-1 - target][place] = start[:stop - start].decode()
            if (at != end) if column == last else (at[0] != between):
                break
            at += 1
        else:
            continue
        others.append(place)
    return others
