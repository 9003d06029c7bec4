"""Detection of categories whose effect on the target depends on another column."""

from collections.abc import Iterable

import numpy as np

from speedmlp._types import Array, IndexArray

MIN_INTERACTION_Z_SCORE = 5
MIN_SLOPE_VARIANCE_RATIO = 2.5  # of the categories' slopes, to that which noise would give
N_ALTERNATIONS = 6


def has_interaction(codes: IndexArray, target: Array, covariates: Iterable[Array]) -> bool:
    """Return whether the target's slope on any covariate differs between the categories `codes`.

    A difference that is linear in the category's mean target does not count, since the target
    encoding already captures it. Every array has one entry per row.

    This is a chi-squared score test. An out-of-fold gain would be biased, because removing each
    category's mean correlates its rows.
    """
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)

    def sum_by_category(values: Array) -> Array:
        return np.bincount(codes, values)

    means = sum_by_category(target) / sizes
    residuals, basis = target - means[codes], np.array([np.ones(len(means)), means])
    has_variance = sum_by_category(residuals * residuals) > 1e-12
    for covariate in covariates:
        centered = (covariate - (sum_by_category(covariate) / sizes)[codes]) * has_variance[codes]
        products, squares = centered * residuals, centered * centered
        gram = np.einsum("il,jl,l", basis, basis, sum_by_category(squares)) + 1e-9 * np.eye(2)
        common = np.linalg.solve(gram, np.einsum("il,l", basis, sum_by_category(products)))
        products -= squares * (common[0] + common[1] * means)[codes]
        scores, variances = sum_by_category(products), sum_by_category(products * products)
        dof = np.count_nonzero(is_tested := variances > 1e-12)
        critical = max(
            MIN_SLOPE_VARIANCE_RATIO * dof, dof + MIN_INTERACTION_Z_SCORE * (2 * dof) ** 0.5
        )
        if np.sum(scores[is_tested] ** 2 / variances[is_tested]) > critical:
            return True
    return False


def fit_interaction_factor(
    first_codes: Array, second_codes: Array, n_second_categories: int, target: Array
) -> Array:
    """Fit a rank-one interaction of two categorical columns by alternating least squares.

    Return the second column's factor, of shape (n_second_categories,).
    """

    def solve_by_category(codes: Array, inputs: Array, values: Array, size: int = 0) -> Array:
        return np.bincount(codes, inputs * values, size) / (np.bincount(codes, inputs**2, size) + 1)

    for codes in (first_codes, second_codes):  # remove the main effects
        target = target - solve_by_category(codes, np.ones(len(target)), target)[codes]
    factor = np.random.default_rng(0).normal(size=n_second_categories)
    for _ in range(N_ALTERNATIONS):
        other = solve_by_category(first_codes, factor[second_codes], target)[first_codes]
        other = other / (other.std() or 1)
        factor = solve_by_category(second_codes, other, target, n_second_categories)
        factor /= factor[second_codes].std() or 1
    return factor
