"""SciPy's L-BFGS, driven by the C core's full-batch gradient."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize

from speedmlp._native.deadline import Deadline
from speedmlp._training.history import EpochRecord
from speedmlp._training.layers import Layers
from speedmlp._training.solver import EpochReporter, Solver
from speedmlp._types import FloatArray

STATUS_ITERATION_LIMIT = 1
SCIPY_DEFAULT_FTOL = 1e7 * 2**-52


class LBFGSSolver(Solver):
    """One L-BFGS iteration counts as an epoch."""

    n_iterations = 0
    n_presented = 0  # since the last report
    loss = math.nan  # of the latest evaluation, as reported

    def has_taken_step(self) -> bool:
        return self.n_iterations > 0

    def run(self, report: EpochReporter, deadline: Deadline) -> bool:
        network, data, config = self.network, self.data, self.config
        indices = self.split.training_indices
        total_weight = data.sum_weights(indices)
        alphas = np.full(network.kernels.n_parameters, float(config.optimizer.alpha))
        for intercepts in Layers.from_flat(alphas, network.layer_sizes).intercepts:
            intercepts[:] = 0

        def compute_objective(flat: FloatArray) -> tuple[float, FloatArray]:
            parameters = network.kernels.pack_flat(flat)
            loss, gradient = network.compute_gradient(parameters, data, indices, deadline)
            penalty_gradient = alphas * flat
            penalty = np.sum(penalty_gradient * flat) / 2
            self.n_presented += len(indices)
            self.loss = float(data.to_reported_loss(loss) + penalty) / total_weight
            return (loss + penalty) / total_weight, (gradient + penalty_gradient) / total_weight

        def finish_iteration(intermediate_result: Any) -> None:
            network.parameters = network.kernels.pack_flat(intermediate_result.x)
            self.n_iterations += 1
            result = self.validate()
            record = EpochRecord(self.n_presented, self.loss, math.nan, result.loss, result.score)
            self.n_presented = 0
            if report(record):
                raise StopIteration

        options = {"maxiter": config.max_iter, "maxfun": config.loop.max_fun, "gtol": config.tol}
        options["ftol"] = min(
            config.tol, SCIPY_DEFAULT_FTOL
        )  # the default ends a precise fit early
        result = minimize(
            compute_objective,
            network.kernels.unpack(network.parameters),
            method="L-BFGS-B",
            jac=True,
            callback=finish_iteration,
            options=options,
        )
        if result.nit == 0 or not np.isfinite(result.fun):
            report(EpochRecord(self.n_presented, self.loss))
        return bool(result.status != STATUS_ITERATION_LIMIT)
