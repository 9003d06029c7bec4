"""One call of a tabular estimator's `fit`, from the validated samples to the TabularModel."""

from typing import Any, NamedTuple

from sklearn.utils import check_random_state

from speedmlp._losses import Loss
from speedmlp._native.deadline import Deadline
from speedmlp._preprocessing.targets import Target
from speedmlp._tabular.ensemble_fit import EnsembleFitter
from speedmlp._tabular.forecast.fit import IncompleteFitError, fit_forecaster
from speedmlp._tabular.forecast.time_axis import TimeAxis
from speedmlp._tabular.model import TabularModel
from speedmlp._tabular.preparation import TrainingSamples, ValidationSamples, deduplicate_rows
from speedmlp._training.selection import draw_seed
from speedmlp.rules import Rule


class TabularParams(NamedTuple):
    """A validated copy of the estimator parameters of the same names."""

    n_members: int
    presentation: str | Rule
    n_jobs: int | None
    random_state: Any
    verbose: bool


def fit_tabular_model(
    params: TabularParams,
    samples: TrainingSamples,
    validation: ValidationSamples | None,
    target: Target,
    loss: Loss,
    deadline: Deadline,
) -> TabularModel:
    """Fit the model and then, if the table has a time axis, its forecaster."""
    seed = draw_seed(check_random_state(params.random_state))
    fitter = EnsembleFitter(
        target,
        loss,
        params.n_members,
        params.presentation,
        seed,
        params.n_jobs,
        params.verbose,
        deadline,
    )
    axis = TimeAxis.from_table(samples.table, samples.sample_weight)  # in the user's row order
    samples = deduplicate_rows(samples)
    model, _ = fitter.fit(samples, validation)
    if axis is None or model.stop_reason in ("interrupted", "max_time"):
        return model
    try:
        bounds = None if target.is_classification else model.interval_bounds
        model.forecaster = fit_forecaster(fitter, samples, axis, bounds)
    except KeyboardInterrupt:
        model.stop_reason = "interrupted"
    except IncompleteFitError as error:
        [model.stop_reason] = error.args
    else:
        if model.forecaster.stop_reason == "max_iter":
            model.stop_reason = "max_iter"
    return model
