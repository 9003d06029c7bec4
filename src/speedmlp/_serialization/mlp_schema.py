"""The saved form of an MLPModel."""

from typing import Any

from scipy import sparse

from speedmlp._input.batch import Batch
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.parameter_store import ParameterStore
from speedmlp._mlp.seen_samples import SeenSamples
from speedmlp._mlp.tail_limits import TailLimits
from speedmlp._preprocessing.outlier_histograms import OutlierHistograms
from speedmlp._preprocessing.robust_scale import RobustScale
from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._serialization.codecs import PLAIN, Codec, make_record_codec
from speedmlp._serialization.common_schema import SCALING, STATISTICS, TARGET
from speedmlp._training.history import EpochRecord, History
from speedmlp._training.layers import Layers
from speedmlp._training.schedules import ScheduleProgress
from speedmlp._training.state import SolverState
from speedmlp._types import MatrixLike

EPOCH_COLUMNS = {
    "presented": "presented",
    "loss": "loss",
    "learning_rate": "learning_rate",
    "validation_loss": "validation_loss",
    "validation_score": "validation_score",
    "seconds": "seconds",
}


def serialize_epochs(epochs: list[EpochRecord]) -> dict[str, list[Any]]:
    return {key: [getattr(epoch, name) for epoch in epochs] for key, name in EPOCH_COLUMNS.items()}


def deserialize_epochs(columns: dict[str, list[Any]]) -> list[EpochRecord]:
    rows = zip(*(columns[key] for key in EPOCH_COLUMNS), strict=True)
    return [EpochRecord(**dict(zip(EPOCH_COLUMNS.values(), row, strict=True))) for row in rows]


def serialize_matrix(X: MatrixLike) -> Any:
    return {"csr": (X.data, X.indices, X.indptr), "shape": X.shape} if sparse.issparse(X) else X


def deserialize_matrix(saved: Any) -> MatrixLike:
    if isinstance(saved, dict):
        return sparse.csr_array(saved["csr"], saved["shape"])
    return PLAIN.deserialize(saved)


LAYERS = make_record_codec(Layers, {"coefs": "coefs", "intercepts": "intercepts"})
PARAMETER_STORE = Codec(
    lambda store: LAYERS.serialize(store.share_layers()),  # pickle may share the buffers
    lambda saved: ParameterStore(LAYERS.deserialize(saved)),
)
OUTLIER_HISTOGRAMS = make_record_codec(
    OutlierHistograms,
    {
        "keys": "keys",
        "nearest_outliers": "nearest_outliers",
        "recent_fractions": "recent_fractions",
        "sums": "sums",
        "y_shift": "y_shift",
    },
)
ROBUST_SCALE = make_record_codec(
    RobustScale,
    {
        "median": "median",
        "squared_scale": "squared_scale",
        "deviation_fraction": "deviation_fraction",
    },
)
SCALER = make_record_codec(
    InputScaler,
    {
        "statistics": ("statistics", STATISTICS),
        "scaling": ("scaling", SCALING),
        "bounds": "bounds",
        "outlier_histograms": ("outlier_histograms", OUTLIER_HISTOGRAMS),
        "cluster_columns": "cluster_columns",
        "heavy_tailed_columns": "heavy_tailed_columns",
        "robust_scale": ("robust_scale", ROBUST_SCALE),
        "row_norm": "row_norm",
        "is_like_text": "is_high_dimensional_sparse",
        "weight_at_scaling": "weight_at_scaling",
    },
)
TAIL_LIMITS = make_record_codec(
    TailLimits,
    {
        "columns": "columns",
        "sums": "sums",
        "n_samples": "n_samples",
        "bounds": "bounds",
        "training_bounds": "training_bounds",
    },
)
BATCH = make_record_codec(
    Batch,
    {"X": ("X", Codec(serialize_matrix, deserialize_matrix)), "y": "y", "weights": "sample_weight"},
)
SEEN_SAMPLES = make_record_codec(
    SeenSamples,
    {
        "n_rows": "n_samples",
        "sketch": "minhash_sketch",
        "first_rows": ("warmup_buffer", BATCH),
        "checksum": "warmup_checksum",
    },
)
HISTORY = make_record_codec(
    History,
    {
        "epochs": ("epochs", Codec(serialize_epochs, deserialize_epochs)),
        "loss_curve": "loss_curve",
        "validation_losses": "validation_losses",
        "validation_scores": "validation_scores",
        "best_validation_score": "best_validation_score",
        "best_loss": "best_loss",
        "loss": "last_loss",
        "n_iter": "n_iter",
        "n_presented": "n_presented",
        "n_ever_presented": "n_presented_total",
    },
)
SCHEDULE_PROGRESS = make_record_codec(
    ScheduleProgress,
    {
        "n_presented": "n_presented",
        "factor": "rate_factor",
        "best_loss": "best_loss",
        "n_bad_epochs": "n_epochs_without_improvement",
    },
)
OPTIONAL_SCHEDULE_PROGRESS = Codec(  # an empty dict means that there is none
    SCHEDULE_PROGRESS.serialize, lambda saved: SCHEDULE_PROGRESS.deserialize(saved or None)
)
FLAT_SOLVER_STATE = make_record_codec(
    SolverState,
    {
        "solver": "solver",
        "sizes": "layer_sizes",
        "n_steps": "n_steps",
        "schedule": ("schedule_progress", OPTIONAL_SCHEDULE_PROGRESS),
        "moments": "moments",
    },
)


def serialize_solver_state(state: SolverState) -> dict[str, Any]:
    saved = FLAT_SOLVER_STATE.serialize(state.unpack())
    return saved | {"schedule": saved["schedule"] or {}}


MLP_MODEL = make_record_codec(
    MLPModel,
    {
        "layers": ("store", PARAMETER_STORE),
        "encoder": ("scaler", SCALER),
        "target": ("target", TARGET),
        "experience": ("seen", SEEN_SAMPLES),
        "history": ("history", HISTORY),
        "seed": "seed",
        "solver": ("solver_state", Codec(serialize_solver_state, FLAT_SOLVER_STATE.deserialize)),
        "stop_reason": "stop_reason",
        "settings": "resolved_params",
        "tail_limits": ("tail_limits", TAIL_LIMITS),
    },
)
