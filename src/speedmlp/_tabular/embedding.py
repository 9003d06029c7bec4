"""The basis in which a member learns its embedding table, and the member's initial parameters.

A numeric feature's embedding is a sum of linear segments plus one linear term, and a categorical
feature's is one-hot. Both are centered, and multiplied by a learned gate per feature and unit.
`smlp_embedding_layout` in the C core has the formula.
"""

import math
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from speedmlp._tabular.features.statistics import FeatureStatistics
from speedmlp._tabular.member_configs import BasisScales, MemberConfig
from speedmlp._training.layers import Layers, draw_parameters
from speedmlp._types import Array, FloatArray

RELEVANCE_OFFSET = 0.09  # a feature may matter only through interactions


class EmbeddingBasis(NamedTuple):
    """Each field has one value per row of the embedding table."""

    segment_fractions: FloatArray  # 1 / (the feature's quantile segments); 0 for other rows
    is_category: Array
    is_gate: Array
    means: FloatArray  # of a segment or a category indicator, at scale 1
    linear_terms: FloatArray  # each knot's centered z-score
    linear_variances: FloatArray  # each knot's contribution to the linear term's variance
    relevance: FloatArray  # of the row's feature, with mean 1 over the features

    @classmethod
    def from_statistics(cls, statistics: list[FeatureStatistics]) -> Self:
        relevance = np.array([each.relevance for each in statistics]) + 1e-9
        blocks = map(make_feature_basis, statistics, relevance / relevance.mean(), strict=True)
        fractions, is_category, is_gate, *others = np.concatenate(list(blocks), axis=1)
        return cls(fractions, is_category > 0, is_gate > 0, *others)

    def apply_scales(self, requested: BasisScales) -> tuple[Array, float]:
        """Return `EmbeddingLayout.basis`, and the root mean square norm of an expanded sample.

        Features are scaled by their relevance, so that irrelevant ones are overfitted slowly.
        """
        scales = np.minimum(1, np.sqrt(requested.segments * self.segment_fractions))
        scales = scales + requested.category * self.is_category
        variances = scales**2 * self.means * (1 - self.means)
        norm = math.sqrt(variances.sum() + requested.linear**2 * self.linear_variances.sum())
        factors = (self.relevance + RELEVANCE_OFFSET) ** (requested.relevance_exponent / 2)
        factors /= np.sqrt(np.square(factors[self.is_gate]).mean())
        linear_terms = requested.linear * self.linear_terms
        basis = np.array([scales, scales * self.means, linear_terms]) * factors
        basis[0, self.is_gate] = requested.gate
        return basis.T.astype(np.float32, order="C"), norm

    def initialize_parameters(
        self, config: MemberConfig, sizes: list[int], norm: float, baseline: FloatArray, seed: int
    ) -> FloatArray:
        """Return flat parameters. `norm` is from `apply_scales`, and `baseline` the output bias."""
        stds = [config.init_scale / 2 / max(norm, 1)]
        for layer, shape in enumerate(pairwise(sizes[1:]), 2):
            stds.append(math.sqrt((2 if layer == len(sizes) - 1 else 4) / sum(shape)))
        limits = [(3**0.5 * std, 0.0) for std in stds]
        flat = draw_parameters(np.random.default_rng(seed), sizes, limits)
        layers = Layers.from_flat(flat, sizes)
        layers.coefs[0][self.is_category & (self.means == 0)] = 0  # unknown acts as the average
        layers.coefs[0][self.is_gate] = 1 / config.scales.gate
        layers.intercepts[-1][:] = baseline
        return flat


def make_feature_basis(statistics: FeatureStatistics, relevance: float) -> FloatArray:
    """Return one feature's rows of each EmbeddingBasis field, as (n_fields, n_rows)."""
    n_knots, knots, frequencies = statistics.n_knots, statistics.knots, statistics.frequencies
    fields = np.zeros((len(EmbeddingBasis._fields), len(frequencies) + 1))
    basis = EmbeddingBasis(*fields)
    basis.is_category[n_knots:-1], basis.is_gate[-1], basis.relevance[:] = True, True, relevance
    basis.means[n_knots:-1] = frequencies[n_knots:]
    if knots:
        weights = frequencies[:n_knots] / max(frequencies[:n_knots].sum(), 1e-9)
        basis.segment_fractions[1:n_knots] = 1 / max(1, n_knots - 1 - int(knots.is_split.sum()))
        basis.means[1:n_knots] = (1 - weights.cumsum()[:-1]).clip(0, 1)
        basis.linear_terms[:n_knots] = centered = knots.z_scores - (weights * knots.z_scores).sum()
        basis.linear_variances[:n_knots] = weights * centered**2
    return fields
