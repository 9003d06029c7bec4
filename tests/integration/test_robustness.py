"""A sample of benchmarks.robustness, with a linear model as the baseline."""

from benchmarks.robustness import score_baselines, score_speedmlp
from benchmarks.synthetic_problems import make_problem


def test_default_fit_is_competitive_with_linear_model():
    deficits = [
        score_baselines(seed, 5000, include_mlp=False)["linear"]
        - score_speedmlp(make_problem(seed, 5000))
        for seed in [(7, index) for index in range(60)]
    ]
    assert max(deficits) < 0.15
    assert sum(deficit > 0.05 for deficit in deficits) <= 4
