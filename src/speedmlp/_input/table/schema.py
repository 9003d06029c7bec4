"""The map from the user's columns to the canonical columns that a tabular model reads."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from speedmlp._input.table.specs.base import ColumnSpec, EmptySpec
from speedmlp._input.table.specs.categories import CategorySpec
from speedmlp._input.table.specs.numbers import NumberOrDurationSpec
from speedmlp._input.table.specs.temporal import DurationSpec
from speedmlp._input.values import ColumnType
from speedmlp._types import FloatArray, IndexArray


@dataclass(eq=False)
class TableSchema:
    """Both fields are indexed by the user's columns, whose canonical columns are in that order."""

    specs: list[ColumnSpec]
    unknown_rates: FloatArray  # the probability that a new cell is missing or an unseen category

    @cached_property
    def column_types(self) -> list[ColumnType]:
        """The type of each canonical column."""
        return [column_type for spec in self.specs for column_type in spec.column_types]

    @cached_property
    def starts(self) -> list[int]:
        """The index of each column's first canonical column, followed by their total."""
        return [0, *accumulate(len(spec.column_types) for spec in self.specs)]

    @cached_property
    def source_indices(self) -> IndexArray:
        """The index of the user's column from which each canonical column comes."""
        return np.arange(len(self.specs)).repeat(np.diff(self.starts))

    @cached_property
    def source_list(self) -> list[int]:
        """`source_indices` as a list, which a Python loop reads faster."""
        return self.source_indices.tolist()

    @cached_property
    def missing_row(self) -> FloatArray:
        """NaN for each canonical column, in the shape (1, n_columns)."""
        return np.full((1, self.starts[-1]), np.nan)

    @cached_property
    def plain_indices(self) -> list[int]:
        """The user's columns whose numbers are canonical as they are."""
        return [j for j, spec in enumerate(self.specs) if spec.native_type == "number"]

    @cached_property
    def plain_starts(self) -> IndexArray:
        """The canonical columns of `plain_indices`."""
        return np.array(self.starts)[self.plain_indices]

    @cached_property
    def converted_indices(self) -> list[int]:
        """The user's columns other than `plain_indices` and those that are not read."""
        return [
            j
            for j, spec in enumerate(self.specs)
            if spec.native_type != "number" and not isinstance(spec, EmptySpec)
        ]

    @cached_property
    def category_indices(self) -> list[int]:
        """Those of `converted_indices` that hold unordered categories or text."""
        return [j for j in self.converted_indices if type(self.specs[j]) is CategorySpec]

    @cached_property
    def parsed_indices(self) -> list[int]:
        """The others of `converted_indices`."""
        return [j for j in self.converted_indices if type(self.specs[j]) is not CategorySpec]

    @cached_property
    def may_have_durations(self) -> bool:
        return any(isinstance(spec, DurationSpec | NumberOrDurationSpec) for spec in self.specs)
