"""The negative log-likelihood of the baseline-category model, and its derivatives.

Rows are grouped by class into blocks, so that a block has one label and one weight, and is still
in cache when the gradient needs it. Only the columns that a call needs are read.
"""

import numpy as np

from libc.math cimport log, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy, memset
from scipy.linalg.cython_blas cimport dgemm, dsyrk

ctypedef const unsigned char[::1] Mask

cdef enum:
    BLOCK = 512


cdef inline double exp_of_negative(double x) noexcept nogil:
    """exp(x) to rounding, in a form that vectorises, which libm's does not."""
    x = max(x, -300.0)  # keeps products of probabilities clear of the slow subnormal numbers
    cdef int twos = <int>(x * 1.4426950408889634 - 0.5)
    cdef double r = x - twos * 0.6931471805599453, scale
    cdef int64_t bits = <int64_t>(twos + 1023) << 52
    memcpy(&scale, &bits, 8)
    return scale * (1 + r * (1 + r * (1. / 2 + r * (1. / 6 + r * (1. / 24 + r * (1. / 120 + r * (
        1. / 720 + r * (1. / 5040 + r * (1. / 40320 + r * (1. / 362880 + r * (1. / 3628800 + r * (
            1. / 39916800 + r * (1. / 479001600)))))))))))))


cdef aligned_zeros(shape):
    """Zeros that start on a cache line."""
    size = np.prod(shape)
    memory = np.zeros(size + 8)
    return memory[-memory.ctypes.data % 64 // 8:][:size].reshape(shape)


cdef class Likelihood:
    """Coefficients are flat: class 1's, then class 2's and so on, each with its intercept last."""

    cdef double[:, :, ::1] x  # by block, column and row
    cdef int[::1] labels, sizes  # by block
    cdef const double[::1] weights  # by class
    cdef int classes, width
    cdef double baseline  # the score of class 0

    cdef double[::1] theta  # the last point, at which the next two hold
    cdef double loss
    cdef double[:, :, ::1] residuals  # probability less label, by block, class from 1, and row

    cdef double[:, ::1] p  # one block's probabilities, by class
    cdef int[:, ::1] terms, wanted  # by class from 1: a count, then that many columns

    def __init__(
        self, const double[:, :] features, labels, class_weights, bint intercept, double baseline
    ):
        self.baseline = baseline
        self.weights = class_weights
        self.classes = len(class_weights)
        self.width = features.shape[1] + intercept
        members = [np.flatnonzero(labels == label) for label in range(self.classes)]
        blocks = [rows[at:at + BLOCK] for rows in members for at in range(0, len(rows), BLOCK)]
        self.labels = np.array([labels[rows[0]] for rows in blocks], np.intc)
        self.sizes = np.array([len(rows) for rows in blocks], np.intc)
        self.x = aligned_zeros((len(blocks), self.width, BLOCK))
        self.theta = np.full((self.classes - 1) * self.width, np.nan)
        self.residuals = aligned_zeros((len(blocks), self.classes - 1, BLOCK))
        self.p = aligned_zeros((self.classes, BLOCK))
        self.terms, self.wanted = np.zeros((2, self.classes - 1, self.width + 1), np.intc)
        cdef Py_ssize_t[::1] block
        cdef Py_ssize_t b, i, j
        for b, block in enumerate(blocks):
            for j in range(self.width):
                for i in range(block.shape[0]):
                    self.x[b, j, i] = features[block[i], j] if j < features.shape[1] else 1

    def evaluate(self, const double[::1] theta, Mask mask, double[::1] gradient):
        """Return the loss, and fill in the gradient where `mask` is set."""
        cdef Py_ssize_t b, c, j
        cdef bint moved
        with nogil:
            moved = self.prepare(theta, mask)
            for j in range(gradient.shape[0]):
                if mask[j]:
                    gradient[j] = 0
            for b in range(self.x.shape[0]):
                if moved:
                    self.predict(b)
                # Classes take turns, so that the second finds the same columns in the L1 cache.
                for j in range(0, self.width, 8):
                    for c in range(self.classes - 1):
                        if j < self.wanted[c, 0]:
                            self.add_gradient(b, c, j, &gradient[c * self.width])
        return self.loss

    def hessian(self, const double[::1] theta, Mask mask):
        """Second derivatives among the coefficients where `mask` is set."""
        self.prepare(theta, mask)
        cdef Py_ssize_t[::1] starts = np.append(0, np.cumsum(self.wanted[:, 0]))
        cdef int size = starts[self.classes - 1], stride = BLOCK, n, in_c, in_d
        result = np.zeros((size, size))
        cdef double[:, ::1] h = result, left, right
        left, right = aligned_zeros((2, self.width, BLOCK))
        cdef double root[BLOCK]
        cdef double one = 1, weight, negated
        cdef Py_ssize_t b, c, d, i, j
        with nogil:
            self.loss = 0
            for b in range(self.x.shape[0]):
                self.predict(b)
                n, weight = self.sizes[b], self.weights[self.labels[b]]
                negated = -weight
                for c in range(self.classes - 1):
                    if not (in_c := self.wanted[c, 0]):
                        continue
                    self.complement(c + 1, n, root)
                    for i in range(n):
                        root[i] = sqrt(-root[i] * self.p[c + 1, i])
                    self.gather(b, c, root, &left[0, 0])
                    dsyrk(
                        "L", "T", &in_c, &n, &weight, &left[0, 0], &stride,
                        &one, &h[starts[c], starts[c]], &size,
                    )
                    self.gather(b, c, &self.p[c + 1, 0], &left[0, 0])
                    for d in range(c + 1, self.classes - 1):
                        if in_d := self.wanted[d, 0]:
                            self.gather(b, d, &self.p[d + 1, 0], &right[0, 0])
                            dgemm(
                                "T", "N", &in_d, &in_c, &n, &negated, &right[0, 0], &stride,
                                &left[0, 0], &stride, &one, &h[starts[c], starts[d]], &size,
                            )
            for i in range(size):
                for j in range(i):
                    h[i, j] = h[j, i]
        return result

    cdef bint prepare(self, const double[::1] theta, Mask mask) noexcept nogil:
        """List the non-zero terms and the wanted derivatives. True if the point is a new one."""
        cdef Py_ssize_t c, j
        cdef int terms, wanted
        for c in range(self.classes - 1):
            terms = wanted = 0
            for j in range(self.width):
                self.terms[c, terms + 1] = self.wanted[c, wanted + 1] = j
                terms += theta[c * self.width + j] != 0
                wanted += mask[c * self.width + j]
            self.terms[c, 0], self.wanted[c, 0] = terms, wanted
        if not memcmp(&self.theta[0], &theta[0], 8 * theta.shape[0]):
            return False
        memcpy(&self.theta[0], &theta[0], 8 * theta.shape[0])
        self.loss = 0
        return True

    cdef void predict(self, Py_ssize_t b) noexcept nogil:
        """Fill `p` and the block's residuals, and add its share to the loss."""
        cdef double top[BLOCK]
        cdef double total[BLOCK]
        cdef double product, loss = 0
        cdef double *p = &self.p[0, 0]
        cdef Py_ssize_t c, first, i, n = self.sizes[b], label = self.labels[b]
        for i in range(n):
            p[i] = top[i] = self.baseline
            total[i] = 0
        memset(&self.p[1, 0], 0, 8 * BLOCK * (self.classes - 1))
        for first in range(0, self.width, 8):
            for c in range(self.classes - 1):
                if first < self.terms[c, 0]:
                    self.add_terms(b, c, first, &self.p[c + 1, 0])
        for c in range(1, self.classes):
            p = &self.p[c, 0]
            for i in range(n):
                top[i] = max(top[i], p[i])
        p = &self.p[label, 0]
        for i in range(n):
            loss += top[i] - p[i]
        for c in range(self.classes):
            p = &self.p[c, 0]
            for i in range(n):
                p[i] = exp_of_negative(p[i] - top[i])
                total[i] += p[i]
        for first in range(0, n, 64):  # a total is 1 to `classes`, so 64 can share a logarithm
            product = 1
            for i in range(first, min(n, first + 64)):
                product *= total[i]
            loss += log(product)
        self.loss += self.weights[label] * loss
        for i in range(n):
            total[i] = 1 / total[i]
        for c in range(self.classes):
            p = &self.p[c, 0]
            for i in range(n):
                p[i] *= total[i]
        memcpy(&self.residuals[b, 0, 0], &self.p[1, 0], 8 * BLOCK * (self.classes - 1))
        if label:
            self.complement(label, n, &self.residuals[b, label - 1, 0])

    cdef void add_terms(self, int b, int c, int first, double *scores) noexcept nogil:
        """Up to eight columns times their coefficients, for one store."""
        cdef const double *x[8]
        cdef double by[8]
        cdef double total
        cdef Py_ssize_t i, j, k, n = self.sizes[b], count = self.terms[c, 0]
        for k in range(8):
            j = self.terms[c, 1 + min(first + k, count - 1)]
            x[k] = &self.x[b, j, 0]
            by[k] = self.theta[c * self.width + j] if first + k < count else 0
        for i in range(n):
            total = scores[i]
            for k in range(8):
                total += by[k] * x[k][i]
            scores[i] = total

    cdef void add_gradient(self, int b, int c, int first, double *gradient) noexcept nogil:
        """Up to eight columns times the residuals, so that no sum waits for its last addition."""
        cdef const double *residual = &self.residuals[b, c, 0]
        cdef const double *x[8]
        cdef double sums[8]
        cdef Py_ssize_t i, k, n = self.sizes[b], count = self.wanted[c, 0]
        for k in range(8):
            x[k] = &self.x[b, self.wanted[c, 1 + min(first + k, count - 1)], 0]
            sums[k] = 0
        for i in range(n):
            for k in range(8):
                sums[k] += x[k][i] * residual[i]
        for k in range(min(8, count - first)):
            gradient[self.wanted[c, 1 + first + k]] += self.weights[self.labels[b]] * sums[k]

    cdef void complement(self, Py_ssize_t label, Py_ssize_t n, double *out) noexcept nogil:
        """p - 1, from the other classes: subtracting would lose every digit where p is near 1."""
        cdef Py_ssize_t c, i
        cdef const double *p
        for i in range(n):
            out[i] = 0
        for c in range(self.classes):
            if c != label:
                p = &self.p[c, 0]
                for i in range(n):
                    out[i] -= p[i]

    cdef void gather(self, Py_ssize_t b, Py_ssize_t c, double *by, double *out) noexcept nogil:
        """The wanted columns side by side, with each row scaled."""
        cdef const double *x
        cdef Py_ssize_t i, k, n = self.sizes[b]
        for k in range(self.wanted[c, 0]):
            x = &self.x[b, self.wanted[c, 1 + k], 0]
            for i in range(n):
                out[k * BLOCK + i] = by[i] * x[i]
