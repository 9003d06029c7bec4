"""The columns that a model was fitted on."""

from typing import Any, NamedTuple

from speedmlp._input.table.schema import TableSchema
from speedmlp._types import Array


class FeatureSchema(NamedTuple):
    """The number and names of the columns of X in `fit`."""

    n_features: int
    feature_names: Array | None = None  # scikit-learn's: set only if every name is a string
    column_names: list[str] | None = None  # of any data frame, converted to strings
    has_temporal_columns: bool = False  # we read them as seconds; other libraries use other units
    table: TableSchema | None = None  # of a tabular estimator

    def check_column_names(self, names: list[str]) -> None:
        """Raise ValueError if a frame's `names` are not those of the frame in `fit`.

        scikit-learn compares only names that are strings in both frames.
        """
        if self.column_names is None or names == self.column_names:
            return
        if set(names) == set(self.column_names):
            raise ValueError(
                f"The columns must be in the same order as in fit: {self.column_names}."
            )
        if self.feature_names is not None and names == list(map(str, range(len(names)))):
            return  # pandas' default names, which scikit-learn treats as none, with a warning
        for j, (name, expected) in enumerate(zip(names, self.column_names, strict=True)):
            if name != expected:
                raise ValueError(
                    f"The column names must match those in fit, but column {j} is named {name} "
                    f"instead of {expected}."
                )

    def get_fitted_attributes(self) -> dict[str, Any]:
        """Return `n_features_in_` and, if there are names, `feature_names_in_`."""
        if self.feature_names is None:
            return {"n_features_in_": self.n_features}
        return {"n_features_in_": self.n_features, "feature_names_in_": self.feature_names}
