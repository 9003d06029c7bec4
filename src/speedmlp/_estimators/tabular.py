"""What the tabular estimators share: parameters, `fit` and the reading of new rows."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import Tags

from speedmlp._checks import check_attributes
from speedmlp._estimators.base import BaseSpeedEstimator
from speedmlp._estimators.parameters import TABULAR_CHECKS
from speedmlp._input.columns import ColumnReader, check_column_count
from speedmlp._input.schema import FeatureSchema
from speedmlp._input.sources import FrameSource, Source, has_mixed_names, make_source
from speedmlp._input.table.categorical_features import resolve_categorical_features
from speedmlp._input.table.inference.columns import read_training_table
from speedmlp._input.table.readers import RowReader, TableReader, extract_rows
from speedmlp._input.vectors import encode_groups
from speedmlp._limits import MAX_TABULAR_COLUMNS
from speedmlp._native.deadline import Deadline
from speedmlp._preprocessing.targets import ClassificationTarget, Target
from speedmlp._serialization.tabular_schema import TABULAR_MODEL
from speedmlp._tabular.features.raw_table import RawTable
from speedmlp._tabular.fit import TabularParams, fit_tabular_model
from speedmlp._tabular.importances import compute_importances
from speedmlp._tabular.model import TabularModel
from speedmlp._tabular.preparation import TrainingSamples, ValidationSamples
from speedmlp._tabular.unknown_columns import warn_of_unknown_columns
from speedmlp._types import Array, FloatArray
from speedmlp.rules import Rule

if TYPE_CHECKING:  # the annotation is quoted below, or `inspect.signature` would fail
    from onnx import ModelProto


@dataclass(eq=False, repr=False)
class BaseSpeedTabular(BaseSpeedEstimator[TabularModel]):
    _model_codec = TABULAR_MODEL

    n_members: int = 4
    _: KW_ONLY
    categorical_features: Any = "from_dtype"
    presentation: str | Rule = "auto"
    max_time: float | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: bool | int = False

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the ensemble to a raw table.

        Parameters
        ----------
        X : data frame, array, sparse matrix or list of dicts, of shape (n_samples, n_features)
            Numbers, text, categories, dates, lists of numbers and missing values.
        y : array of shape (n_samples,) or, for a regressor, (n_samples, n_outputs)
        sample_weight : array of shape (n_samples,), default=None
        groups : array of shape (n_samples,), default=None
            The samples of each group, such as a patient, stay on one side of every inner split.
        X_val, y_val, sample_weight_val : default=None
            Validation data, which replaces the automatic split.
        """
        self._check_parameters()
        deadline = Deadline.from_timeout(self.max_time)
        check_column_count(X, MAX_TABULAR_COLUMNS)
        source = make_source(X)
        schema = self._check_source_schema(source, None)
        target, loss, y, sample_weight = self._encode_targets(
            y, sample_weight, source.shape[0], self._make_new_target
        )
        training_reader = read_training_table(source, self.categorical_features)
        schema = schema._replace(table=training_reader.schema)
        table = RawTable.from_reader(training_reader, sample_weight)
        for j in resolve_categorical_features(self.categorical_features, list(source.column_names)):
            table.texts.pop(training_reader.schema.starts[j], None)  # matched whole, not by words
        samples = TrainingSamples(table, y, sample_weight, encode_groups(groups, len(y)))
        validation = None
        if self._has_validation_data(X_val, y_val, sample_weight_val):
            reader = self._make_checked_reader(X_val, schema, "X_val")
            targets = self._encode_validation_targets(
                target, y_val, sample_weight_val, reader.shape[0]
            )
            validation = ValidationSamples(reader, *targets)

        params = TabularParams(
            self.n_members, self.presentation, self.n_jobs, self.random_state, bool(self.verbose)
        )
        model = fit_tabular_model(params, samples, validation, target, loss, deadline)
        self._set_model(model, schema)
        if model.stop_reason == "interrupted":
            raise KeyboardInterrupt
        return self

    @property
    def n_members_(self) -> int:
        self._check_fitted()
        return len(self._model.ensemble.members)

    @property
    def n_presented_(self) -> int | None:
        self._check_fitted()
        return self._model.n_presented

    @property
    def stop_reason_(self) -> str:
        self._check_fitted()
        return self._model.stop_reason

    @property
    def feature_importances_(self) -> FloatArray:
        self._check_fitted()
        assert self._schema.table
        return compute_importances(self._model, self._schema.table)

    def to_onnx(self) -> "ModelProto":  # noqa: UP037
        """Return an ONNX model with one input per raw column. It needs the `onnx` extra."""
        from speedmlp._export.onnx.tabular import export_tabular

        return export_tabular(self._get_labeled_model(), self._schema, type(self).__name__)

    def _check_parameters(self) -> None:
        check_attributes(self, TABULAR_CHECKS)

    def _make_new_target(self, y: Array) -> Target:
        raise NotImplementedError

    def _check_source_schema(self, source: Source, expected: FeatureSchema | None) -> FeatureSchema:
        """Apply `_check_schema` to `source`, whose names scikit-learn may not see or accept."""
        names = list(map(str, source.column_names)) if source.has_names else None
        if isinstance(source, FrameSource) and not has_mixed_names(source.column_names):
            return self._check_schema(source.frame.to_native(), expected)
        if expected and names and len(names) == expected.n_features:
            expected.check_column_names(names)
            return expected
        schema = self._check_schema(np.empty((1, source.shape[1])), expected)
        if names and all(isinstance(name, str) for name in source.column_names):
            schema = schema._replace(feature_names=np.array(names, object))
        return expected or schema._replace(column_names=names)

    def _make_checked_reader(self, X: Any, schema: FeatureSchema, input_name: str) -> ColumnReader:
        """Return a reader of new rows, after checking their columns against `schema`."""
        table, names = schema.table, schema.column_names
        assert table
        if rows := extract_rows(X, names, table, input_name):
            return RowReader(table, rows, names, input_name)
        source = make_source(X, input_name, names)
        if source.column_names != (names or range(schema.n_features)):
            self._check_source_schema(source, schema)
        return TableReader(table, source)

    def _check_predict_input(self, X: Any) -> ColumnReader:
        self._check_fitted()
        reader = self._make_checked_reader(X, self._schema, "X")
        if reader.shape[0] > 1:
            encoder = self._model.encoder
            untokenized = encoder.vocabularies.keys() - encoder.text_models
            warn_of_unknown_columns(
                reader, self._schema, {j: encoder.vocabularies[j] for j in untokenized}
            )
        return reader

    def _get_fitted_attributes(self) -> dict[str, Any]:
        attributes, target = self._schema.get_fitted_attributes(), self._model.target
        if isinstance(target, ClassificationTarget):
            attributes["classes_"] = target.classes
        return attributes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags
