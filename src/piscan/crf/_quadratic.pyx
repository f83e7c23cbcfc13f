"""The inner problem of proximal Newton: a quadratic plus an L1 penalty, minimised exactly."""

import numpy as np

from libc.math cimport copysign, fabs, sqrt
from libc.string cimport memmove
from scipy.linalg.cython_blas cimport daxpy, ddot, dtrsv

# Added to the diagonal, in proportion, so that collinear features still have a Cholesky factor.
# It damps steps and does not move the optimum.
cdef double DAMPING = 1e-13
cdef int ONE = 1


def worst_violation(const double[::1] theta, const double[::1] gradient, const double[::1] penalty):
    """The largest breach of the KKT conditions, and the coefficient that has it."""
    cdef Py_ssize_t j, where = 0
    cdef double breach, worst = 0
    for j in range(theta.shape[0]):
        if theta[j]:
            breach = fabs(gradient[j] + copysign(penalty[j], theta[j]))
        else:
            breach = fabs(gradient[j]) - penalty[j]
        if breach > worst or breach != breach:
            worst, where = breach, j
    return worst, where


cdef class Quadratic:
    """A model of the loss in some of its variables. Arguments and results cover all variables.

    The Cholesky factor of the active (non-zero) variables is kept from call to call and
    updated as they come and go.
    """

    cdef const Py_ssize_t[::1] variables
    cdef double[:, ::1] hessian, factor  # factor: upper triangle, in the order of `active`
    cdef int[::1] active
    cdef unsigned char[::1] is_active
    cdef double[::1] x, slope, cost, sign, work
    cdef int size, count

    def __init__(self, hessian, mask):
        self.variables = np.flatnonzero(mask)
        self.hessian = hessian
        self.size = len(hessian)
        self.factor = np.empty_like(hessian)
        self.active = np.empty(self.size, np.intc)
        self.is_active = np.zeros(self.size, np.uint8)
        self.x, self.slope, self.cost, self.sign, self.work = np.empty((5, self.size))
        cdef int v
        for v in range(self.size):
            self.hessian[v, v] *= 1 + DAMPING

    def minimise(
        self,
        double[::1] theta,
        const double[::1] centre,
        const double[::1] gradient,
        const double[::1] penalty,
        double tolerance,
    ):
        """Move `theta` to the minimum of the model that has `gradient` at `centre`."""
        cdef int v
        for v in range(self.size):
            self.x[v] = centre[self.variables[v]]
            self.slope[v] = gradient[self.variables[v]]
            self.cost[v] = penalty[self.variables[v]]
        with nogil:
            for v in range(self.size):
                self.move(v, theta[self.variables[v]] - self.x[v])
                self.x[v] = theta[self.variables[v]]
                self.sign[v] = copysign(1, self.x[v])
            for v in range(self.count - 1, -1, -1):
                if self.cost[self.active[v]] and not self.x[self.active[v]]:
                    self.remove(v)
            for v in range(self.size):
                if not self.is_active[v] and (self.x[v] or not self.cost[v]):
                    self.append(v)
            for _ in range(10 * self.size):  # rounding can make an active-set method cycle
                if self.descend() and not self.admit(tolerance):
                    break
        for v in range(self.size):
            theta[self.variables[v]] = self.x[v]

    def learn(self, const double[::1] step, const double[::1] gradient_change):
        """Match the curvature met along `step` (BFGS). After False the model is unusable."""
        cdef double[::1] s = self.x, expected = self.slope, found = self.cost
        cdef int v
        for v in range(self.size):
            s[v], found[v] = step[self.variables[v]], gradient_change[self.variables[v]]
        for v in range(self.size):
            expected[v] = ddot(&self.size, &self.hessian[v, 0], &ONE, &s[0], &ONE)
        cdef double curvature = ddot(&self.size, &s[0], &ONE, &found[0], &ONE)
        cdef double modelled = ddot(&self.size, &s[0], &ONE, &expected[0], &ONE)
        return (
            0 < modelled / 4 < curvature < modelled * 4
            and self.add_outer(&found[0], 1 / curvature)
            and self.add_outer(&expected[0], -1 / modelled)
        )

    cdef void move(self, int v, double by) noexcept nogil:
        if by:
            self.x[v] += by
            daxpy(&self.size, &by, &self.hessian[v, 0], &ONE, &self.slope[0], &ONE)

    cdef bint descend(self) noexcept nogil:
        """Head for the minimum with these signs. False if a variable reached zero on the way."""
        cdef double *step = &self.work[0]
        cdef double share = 1
        cdef int k, v, blocking = -1
        for k in range(self.count):
            v = self.active[k]
            step[k] = -self.slope[v] - self.sign[v] * self.cost[v]
        dtrsv("L", "N", "N", &self.count, &self.factor[0, 0], &self.size, step, &ONE)
        dtrsv("L", "T", "N", &self.count, &self.factor[0, 0], &self.size, step, &ONE)
        for k in range(self.count):
            v = self.active[k]
            if self.cost[v] and self.sign[v] * (self.x[v] + share * step[k]) < 0:
                share, blocking = -self.x[v] / step[k], k
        for k in range(self.count):
            v = self.active[k]
            self.move(v, -self.x[v] if k == blocking else share * step[k])
        if blocking >= 0:
            self.remove(blocking)
        return blocking < 0

    cdef bint admit(self, double tolerance) noexcept nogil:
        """Activate the variable that gains most from leaving zero, if any does."""
        cdef int v, best = -1
        for v in range(self.size):
            if not self.is_active[v] and fabs(self.slope[v]) - self.cost[v] > tolerance:
                tolerance, best = fabs(self.slope[v]) - self.cost[v], v
        if best >= 0:
            self.sign[best] = -copysign(1, self.slope[best])
            self.append(best)
        return best >= 0

    cdef void append(self, int v) noexcept nogil:
        cdef double *column = &self.work[0]
        cdef int k, n = self.count
        for k in range(n):
            column[k] = self.hessian[v, self.active[k]]
        dtrsv("L", "N", "N", &n, &self.factor[0, 0], &self.size, column, &ONE)
        for k in range(n):
            self.factor[k, n] = column[k]
        cdef double pivot = self.hessian[v, v] - ddot(&n, column, &ONE, column, &ONE)
        self.factor[n, n] = sqrt(max(pivot, DAMPING * self.hessian[v, v]))
        self.active[n] = v
        self.is_active[v] = True
        self.count += 1

    cdef void remove(self, int place) noexcept nogil:
        cdef double *row
        cdef int k, source
        self.is_active[self.active[place]] = False
        self.count -= 1
        for k in range(place, self.count):
            self.work[k] = self.factor[place, k + 1]
            self.active[k] = self.active[k + 1]
        for k in range(self.count):
            row, source = &self.factor[k, 0], max(k, place)
            memmove(
                row + source, &self.factor[k + (k >= place), 0] + source + 1,
                8 * (self.count - source),
            )
        self.update_factor(place, 1)

    cdef bint add_outer(self, double *vector, double scale) noexcept nogil:
        cdef double by
        cdef int k
        for k in range(self.size):
            by = scale * vector[k]
            daxpy(&self.size, &by, vector, &ONE, &self.hessian[k, 0], &ONE)
        for k in range(self.count):
            self.work[k] = vector[self.active[k]]
        return self.update_factor(0, scale)

    cdef bint update_factor(self, int first, double scale) noexcept nogil:
        """Add scale * work * work' to the factored matrix, from row `first` on."""
        cdef double *w = &self.work[0]
        cdef double *row
        cdef double square, ratio, grown, pull
        cdef Py_ssize_t j, k
        for k in range(first, self.count):
            row = &self.factor[k, 0]
            ratio = w[k] / row[k]
            square = 1 + scale * ratio * ratio
            if not square > 0:
                return False
            grown = sqrt(square)
            pull = scale * ratio / grown
            scale /= square
            row[k] *= grown
            for j in range(k + 1, self.count):
                w[j] -= ratio * row[j]
                row[j] = grown * row[j] + pull * w[j]
        return True
