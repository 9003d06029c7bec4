"""Fitting of one encoder and one ensemble: a TabularModel without its forecaster."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speedmlp._losses import Loss
from speedmlp._native.deadline import Deadline
from speedmlp._native.resources import get_thread_limit
from speedmlp._preprocessing.statistics import compute_column_statistics
from speedmlp._preprocessing.targets import Target
from speedmlp._tabular.dataset import TabularDataset
from speedmlp._tabular.embedding import EmbeddingBasis
from speedmlp._tabular.ensemble import Ensemble
from speedmlp._tabular.features.fit import ColumnBuilder
from speedmlp._tabular.features.numeric import build_numeric
from speedmlp._tabular.intercept_correction import correct_intercepts
from speedmlp._tabular.intervals import fit_intervals
from speedmlp._tabular.members import MemberTrainingData
from speedmlp._tabular.model import TabularModel
from speedmlp._tabular.oversampling import estimate_temperature
from speedmlp._tabular.parallel import train_members
from speedmlp._tabular.preparation import TrainingSamples, ValidationSamples, prepare_data
from speedmlp._tabular.skipping import draw_importance_sample, plan_skipping
from speedmlp.rules import Rule


class EnsembleFitter(NamedTuple):
    target: Target
    loss: Loss
    n_members: int
    presentation: str | Rule
    seed: int
    n_jobs: int | None
    verbose: bool
    deadline: Deadline
    fits_intervals: bool = True  # of a regressor
    build_instant: ColumnBuilder = build_numeric
    weight_decay_factor: float = 1
    progress_label: str = ""

    def fit(
        self, samples: TrainingSamples, validation: ValidationSamples | None = None
    ) -> tuple[TabularModel, TabularDataset]:
        """Encode the table, train the members, and calibrate their average.

        Return the model and the encoded samples.
        """
        loss, deadline = self.loss, self.deadline
        encoded, target, data, holdout, validation_data = prepare_data(
            samples, validation, self.target, loss, self.seed, deadline, self.build_instant
        )
        n_threads = get_thread_limit(self.n_jobs)
        n_workers = min(n_threads, self.n_members)
        baseline_logits = loss.compute_baseline(data.y, data.sample_weight, target.n_outputs)
        shared = MemberTrainingData(
            data,
            holdout,
            validation_data,
            EmbeddingBasis.from_statistics(encoded.statistics),
            encoded.make_layout(),
            baseline_logits,
            self.seed,
            n_threads // n_workers,
            self.weight_decay_factor,
            plan_skipping(self.presentation, data, baseline_logits),
        )
        results, is_interrupted = train_members(
            shared,
            self.n_members,
            n_workers,
            Deadline(deadline.timestamp),
            self.progress_label if self.verbose else None,
        )
        if is_interrupted:
            deadline.expire()
        n_presented = sum(result.n_presented for result in results)
        # An incomplete member would only make complete ones worse.
        complete = [result for result in results if result.is_complete]
        results = complete or [max(results, key=lambda result: result.n_presented)]
        members = [result.member for result in results]
        ensemble = Ensemble(shared.embedding, members, np.zeros(target.n_outputs))
        model = TabularModel(encoded.encoder, ensemble, target, encoded.row_frequencies)
        model.n_presented = n_presented
        if not target.is_classification:
            y_statistics = compute_column_statistics(
                samples.y, samples.sample_weight, input_name="y"
            )
            model.prediction_bounds = np.array(y_statistics.extrema)
        try:
            if complete and target.is_classification:
                temperature = estimate_temperature(ensemble, data, encoded.continuous_columns)
                members = [member.divide_logits(temperature) for member in members]
                ensemble = replace(ensemble, members=members)
            if complete:
                sample = draw_importance_sample(data, shared.skipping, self.seed)
                model.ensemble = ensemble = correct_intercepts(ensemble, sample, self.n_jobs)
            if self.fits_intervals and not target.is_classification:
                model.intervals = fit_intervals(shared, ensemble, results, deadline)
        except KeyboardInterrupt:  # the members are usable without these steps
            is_interrupted = True
        if is_interrupted:
            model.stop_reason = "interrupted"
        elif len(complete) < self.n_members:
            model.stop_reason = "max_time"
        elif any(result.stop_reason == "max_iter" for result in results):
            model.stop_reason = "max_iter"
        return model, data
