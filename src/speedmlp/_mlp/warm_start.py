"""The dataset of a warm start, which approximates a fit on all the rows that the model has seen."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from speedmlp._input.batch import Batch
from speedmlp._input.chunking import can_copy, to_native_layout
from speedmlp._input.sample_weight import fill_weights
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.params import FitParams
from speedmlp._mlp.replay import draw_replay, impute_missing_classes


def should_replay(params: FitParams, previous: MLPModel) -> bool:
    """Return whether a warm start adds synthetic samples for the earlier rows.

    It does not under `replicates_sklearn`, or if `max_iter` is 1 and `previous` has not converged.
    A loop of one-epoch fits over minibatches is a scikit-learn idiom. Its calls are steps of one
    optimization, and replay would make each several times slower.
    """
    is_step = params.max_iter == 1 and previous.stop_reason != "converged"
    return not (is_step or params.replicates_sklearn)


def add_replay(
    params: FitParams, data: MLPDataset, batch: Batch, previous: MLPModel, n_retained: float
) -> MLPDataset:
    """Return `data` followed by synthetic samples that represent the earlier rows.

    `batch` holds the raw rows of `data`, and `n_retained` counts the earlier rows not in `batch`.
    If `batch` lacks a class, `impute_missing_classes` may also relabel some of the real rows.
    """
    previous.store.layers.to_native(data.get_layer_sizes(params.hidden_sizes))  # validates shapes
    replay, row_ids = draw_replay(params, batch, previous, n_retained)
    X, appended_rows = batch.X, None
    if data.is_sparse:
        X = to_native_layout(sparse.vstack([sparse.csr_array(X), replay.X], "csr", float))
    elif can_copy(8 * X.size):
        X = np.concatenate([X, replay.X], dtype=float)
    else:
        appended_rows = replay.X
    # The copies of a replayed row must stay on one side of a split, so every row gets a group.
    if (groups := data.groups) is None:
        _, groups = np.unique(data.splitter.draw_keys(0), return_inverse=True)
    assert data.row_hashes is not None
    weights = [fill_weights(part.sample_weight, len(part.y)) for part in (batch, replay)]
    return replace(
        data,
        X=X,
        appended_rows=appended_rows,
        y=np.concatenate([impute_missing_classes(params, batch, previous), replay.y]),
        sample_weight=np.concatenate(weights),
        row_hashes=np.concatenate([data.row_hashes, row_ids.astype(np.uint64)]),
        groups=np.concatenate([groups, groups.max() + 1 + row_ids]),
        n_replayed=len(row_ids),
        is_transformed=False,
    )
