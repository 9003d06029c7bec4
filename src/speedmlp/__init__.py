"""Speed training on a C core: a faster scikit-learn MLP, and networks for raw tables."""

# Saved models name the module that defines their class, and `inspect` looks for its source there.
# So the public classes are defined here, and the private modules stay free to move.
# Each base class has the public name too, since errors in `__init__` show it.

import speedmlp._plotting as _plotting
from speedmlp import exceptions, rules
from speedmlp._estimators import (
    mlp_classifier,
    mlp_regressor,
    selector,
    tabular_classifier,
    tabular_regressor,
)
from speedmlp._estimators.docstrings import expand_docstring

__version__ = "0.2.0"
__all__ = [
    "HistoryDisplay",
    "ImportanceDisplay",
    "SampleSelector",
    "SpeedMLPClassifier",
    "SpeedMLPRegressor",
    "SpeedTabularClassifier",
    "SpeedTabularRegressor",
    "exceptions",
    "rules",
]


@expand_docstring
class SpeedMLPClassifier(mlp_classifier.SpeedMLPClassifier):
    """A multilayer perceptron classifier that takes raw features and needs no tuning.

    It has every parameter, attribute and method of scikit-learn's `MLPClassifier`.

    Parameters
    ----------
    $mlp_parameters
    $classification_loss
    $class_weight
    $common_parameters

    Attributes
    ----------
    $classes
    $mlp_attributes
    $input_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> SpeedMLPClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """


@expand_docstring
class SpeedMLPRegressor(mlp_regressor.SpeedMLPRegressor):
    """A multilayer perceptron regressor that takes raw features and targets and needs no tuning.

    It has every parameter, attribute and method of scikit-learn's `MLPRegressor`.

    Parameters
    ----------
    $mlp_parameters
    $regression_loss
    $common_parameters

    Attributes
    ----------
    $mlp_attributes
    $input_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> SpeedMLPRegressor(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.3
    True
    """


@expand_docstring
class SpeedTabularClassifier(tabular_classifier.SpeedTabularClassifier):
    """An ensemble of small networks that classifies raw tables, without preprocessing or tuning.

    The table may contain numbers, text, categories, dates and missing values.

    Parameters
    ----------
    $tabular_parameters
    $class_weight
    $common_parameters

    Attributes
    ----------
    $classes
    $tabular_attributes
    $input_attributes

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"port": ["Oslo", "Bergen", None] * 20, "age": range(60)})
    >>> SpeedTabularClassifier(random_state=0).fit(X, X.port == "Oslo").predict(X[:3])
    array([ True, False, False])
    """


@expand_docstring
class SpeedTabularRegressor(tabular_regressor.SpeedTabularRegressor):
    """An ensemble of small networks for regression on raw tables, without preprocessing or tuning.

    The table may contain numbers, text, categories, dates and missing values.

    Parameters
    ----------
    $tabular_parameters
    $regression_loss
    $common_parameters

    Attributes
    ----------
    $tabular_attributes
    $input_attributes

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"port": ["Oslo", "Bergen", None] * 20, "age": range(60)})
    >>> y = X.age + 30 * (X.port == "Oslo")
    >>> SpeedTabularRegressor(random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """


class ImportanceDisplay(_plotting.ImportanceDisplay):
    __doc__ = _plotting.ImportanceDisplay.__doc__


class HistoryDisplay(_plotting.HistoryDisplay):
    __doc__ = _plotting.HistoryDisplay.__doc__


class SampleSelector(selector.SampleSelector):
    __doc__ = selector.SampleSelector.__doc__
