"""Compare the tabular estimators on text with LightGBM behind character TF-IDF and an SVD.

Each table in --tables is tested on a random fifth. Error is as in `benchmarks.tables`, and the
baseline's time includes its text features.
"""

import time

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from benchmarks.forecasts import expand_dates, print_comparison
from benchmarks.harness import create_parser, start_benchmark
from benchmarks.tables import evaluate_fold
from benchmarks.tabular_baselines import get_text_columns, make_lightgbm, make_speedmlp
from benchmarks.tabular_datasets import Fold

TABLE_NAMES = [
    *("debian_packages", "employee_salaries", "midwest_survey"),
    *("open_payments", "videogame_sales"),
]
MIN_DISTINCT_TEXTS, COMPONENT_COUNT = 40, 30  # as in skrub's TableVectorizer


def add_text_components(fold: Fold) -> Fold:
    """Return the fold with dates expanded, and with SVD components beside each text column."""
    fold = fold._replace(X_train=expand_dates(fold.X_train), X_test=expand_dates(fold.X_test))
    train_parts, test_parts = [fold.X_train], [fold.X_test]
    for name in get_text_columns(fold):
        if fold.X_train[name].nunique() >= MIN_DISTINCT_TEXTS:
            vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), dtype=np.float32)
            pipeline = make_pipeline(vectorizer, TruncatedSVD(COMPONENT_COUNT, random_state=0))
            for parts, transform in (
                (train_parts, pipeline.fit_transform),
                (test_parts, pipeline.transform),
            ):
                components = transform(parts[0][name].fillna(""))
                parts.append(pd.DataFrame(components, parts[0].index).add_prefix(name))
    return fold._replace(
        X_train=pd.concat(train_parts, axis=1), X_test=pd.concat(test_parts, axis=1)
    )


def compare_on_fold(fold: Fold, seed_count: int) -> dict[str, float]:
    start_time = time.perf_counter()
    baseline_error = evaluate_fold(*make_lightgbm(add_text_components(fold)))["error"]
    baseline_seconds = time.perf_counter() - start_time
    models = [make_speedmlp(fold)[0].set_params(random_state=seed) for seed in range(seed_count)]
    means = pd.DataFrame([evaluate_fold(model, fold) for model in models]).mean()
    return {
        "Error": means["error"],
        "Error / LightGBM": means["error"] / baseline_error,
        "Time / LightGBM": means["seconds"] / baseline_seconds,
    }


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--sets", nargs="*", default=TABLE_NAMES, help="dataset names")
    parser.add_argument("--seeds", type=int, default=3, help="number of seeds")
    arguments = parser.parse_args()
    start_benchmark()
    print_comparison("Text", compare_on_fold, arguments, is_shuffled=True)


if __name__ == "__main__":
    main()
