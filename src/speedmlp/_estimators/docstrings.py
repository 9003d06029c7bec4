"""The numpydoc entries that several estimators share. A docstring includes one as `$name`."""

from collections.abc import Iterable
from inspect import cleandoc
from string import Template

from speedmlp._losses import CLASSIFICATION_LOSSES, REGRESSION_LOSSES


def format_options(names: Iterable[str]) -> str:
    return "{" + ", ".join(f'"{name}"' for name in names) + "}"


def expand_docstring[Class: type](cls: Class) -> Class:
    """Replace each `$name` in the class's docstring with that entry of BLOCKS."""
    blocks = {name: text.strip() for name, text in BLOCKS.items()}
    cls.__doc__ = Template(cleandoc(cls.__doc__ or "")).substitute(blocks)
    return cls


BLOCKS = {
    "mlp_parameters": """
hidden_layer_sizes : sequence of int or int, default=(100,)
    Units per hidden layer. `()` gives a linear model.
activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
    The activation function of the hidden layers.
solver : {"adam", "sgd", "lbfgs", "rprop", "quickprop"}, default="adam"
    The optimizer. The last three use the full batch by default.
alpha : float, default=0.0001
    The L2 penalty. A batch's objective is (sum of weighted losses + alpha/2 |W|^2) divided by
    its size times the mean weight. Biases are not penalized.
batch_size : int or "auto", default="auto"
    Samples per update. "auto" is usually 16 to 96, and 200 once you name a `learning_rate`.
learning_rate : {"auto", "constant", "invscaling", "adaptive"}, default="auto"
    The schedule. "auto" keeps the rate constant until the loss plateaus, and then decays it
    linearly to zero. "invscaling" and "adaptive" are for SGD.
learning_rate_init : float or "auto", default="auto"
    The initial learning rate, or under the automatic schedule the peak. "auto" derives it from
    the data and the network.
power_t : float, default=0.5
    The exponent of `learning_rate="invscaling"`.
max_iter : int, default=200
    The maximum number of epochs, or of L-BFGS iterations.
max_fun : int, default=15000
    The maximum number of loss evaluations by L-BFGS.
early_stopping : bool or "auto", default="auto"
    "auto" holds samples out to find the plateau, and then trains on them too. True holds them out
    for the whole fit, and returns the best weights. False monitors the training loss.
validation_fraction : float or "auto", default="auto"
    The fraction of the samples to hold out. With a named `learning_rate`, Rprop or Quickprop, it
    needs `early_stopping=True`, as in scikit-learn.
tol : float, default=0.0001
    The minimum decrease of the loss that counts as an improvement.
n_iter_no_change : int or numpy.inf, default=10
    The number of epochs without improvement after which training stops. Under the automatic
    schedule it scales the plateau timeout, with 10 as the unit. `numpy.inf` runs all of
    `max_iter`, with no `ConvergenceWarning`.
momentum : float, default=0.9
    The momentum of SGD.
nesterovs_momentum : bool, default=True
    Whether SGD's momentum is Nesterov's.
beta_1 : float, default=0.9
    The decay rate of Adam's first moment.
beta_2 : float, default=0.995
    The decay rate of Adam's second moment.
epsilon : float, default=1e-08
    Added to Adam's denominator.
shuffle : bool, default=True
    Present the samples in a new order in each epoch.
warm_start : bool, default=False
    Make `fit` continue from the current weights, and approximate a fit on all the rows that the
    model has seen.
presentation : str or Rule, default="auto"
    Which samples an epoch presents: "standard" (all), "error_based", "set", "n_skip",
    "correct_ratio", "adaptive_skip", or a rule from `speedmlp.rules`. Under "auto" a classifier
    skips the samples that it has learned.
safeguard : bool, default=True
    Give every sample a minimum probability and an importance weight, so that skipping is unbiased.
scale : bool, default=True
    Center and scale X and each regression target inside the fit, with weighted statistics.
    Sparse X stays sparse. `alpha`, rates, errors and losses are then in scaled units, while
    `coefs_` and predictions stay in raw ones.
dropout : float, default=0.0
    The fraction of hidden units dropped in training.
weight_init : {"auto", "glorot", "he"} or float, default="auto"
    The bound of the uniform initial weights: scikit-learn's for "glorot", sqrt(6 / inputs) for
    "he", or the number given.
dtype : {"auto", "bfloat16", "float32", "float64"}, default="auto"
    The precision of training. "bfloat16" rounds the operands of the dense layers' products, and
    keeps sums and weights in float32. "auto" does that only where it is faster and costs no
    accuracy, and is otherwise "float32".
lazy_updates : bool, default=True
    With sparse X, update only the first-layer rows that a batch touches. It applies to Adam and
    SGD, in batches up to 16,384.
error_tolerance : float, default=0.0
    A sample with a smaller error contributes no gradient. This is the papers' d_max threshold.
stop_when_learned : bool, default=False
    Stop once every sample is within `error_tolerance`.
callbacks : list of callable or None, default=None
    Called with the usable estimator after each epoch of `fit`. Returning True stops it. A fitted
    model is saved, or copied, without them.
""",
    "tabular_parameters": """
n_members : int, default=4
    The networks whose logits are averaged. One is fastest, and more give less error. Those after
    the fourth are larger, and each takes about three times as long.
categorical_features : "from_dtype", None or array-like, default="from_dtype"
    Which columns of numbers are categories: those of a categorical dtype, or none. Columns given
    by name, by index or by a boolean mask are categories too, and their text is not parsed.
presentation : str or Rule, default="auto"
    Which samples an epoch presents, as in `SpeedMLPClassifier`. "auto" skips samples only where few
    of them have large gradients, as with a rare class in a large table.
""",
    "tabular_attributes": """
feature_importances_ : ndarray of shape (n_features_in_,)
    The standard deviation of each column's effect on the logits, normalized to sum to 1.
n_members_ : int
    The number of members: fewer than `n_members` after `max_time` or Ctrl-C.
n_presented_ : int or None
    The presentations of samples, summed over the members. None for a model saved by version 0.2.0.
stop_reason_ : str
    Why training ended: "converged", "max_time", "interrupted", or "max_iter" if the internal limit
    on epochs ended a member's training.
""",
    "common_parameters": """
max_time : float or None, default=None
    Seconds after which training stops, even inside an epoch.
n_jobs : int or None, default=None
    The maximum number of threads, with -1 for all logical cores. None uses all physical cores,
    within `OMP_NUM_THREADS` and `threadpool_limits`. A small problem uses one thread, and the
    number never changes the result.
random_state : int, RandomState or None, default=None
    Seeds every random choice.
verbose : bool or int, default=False
    Show a progress bar.
""",
    "class_weight": """
class_weight : dict, "balanced" or None, default=None
    A weight for each class, which multiplies `sample_weight`. "balanced" gives every class the
    same total weight, in X and separately in `X_val`. Not for multilabel targets.
""",
    "classification_loss": f"""
loss : {format_options(CLASSIFICATION_LOSSES)}, default="log_loss"
    The loss function.
""",
    "regression_loss": f"""
loss : {format_options(REGRESSION_LOSSES)}, default="squared_error"
    The loss function.
quantile : float, default=0.5
    The quantile that `loss="quantile"` predicts.
""",
    "classes": """
classes_ : ndarray of shape (n_classes,)
    The labels, in the order of `predict_proba`'s columns.
""",
    "input_attributes": """
n_features_in_ : int
    The number of columns of X.
feature_names_in_ : ndarray of shape (n_features_in_,)
    Their names, if all are strings.
""",
    "mlp_attributes": """
coefs_ : list of ndarray
    Each layer's weights, of shape (inputs, outputs). They are in raw units and act on
    `np.clip(X, *input_bounds_)`, so their sizes do not rank features.
intercepts_ : list of ndarray
    Each layer's biases.
input_bounds_ : ndarray of shape (2, n_features_in_)
    The limits to which X is clipped. Infinite unless outliers would dominate a column's scale.
n_layers_ : int
    The number of layers, with the input and the output.
n_outputs_ : int
    The number of output units.
out_activation_ : str
    The activation of the output layer.
settings_ : dict
    What the last `fit` or `partial_fit` used, with each "auto" resolved: `batch_size`,
    `learning_rate`, `learning_rate_init`, `early_stopping`, `validation_fraction`,
    `presentation`, `weight_init`, `weight_decay` and `dtype`. `n_components` is the number of
    principal components that a fit on wide X began with, or None; the other values then refer to
    training on all columns. Empty if that is not known.
stop_reason_ : str or None
    Why it ended: "converged", "max_iter", "max_time", "callback", "interrupted", or "one_pass"
    after `partial_fit`. None inside a callback, or if unknown.
n_iter_ : int
    The epochs of the last call.
n_presented_ : int
    The samples presented in the last call.
t_ : int
    The samples presented in all calls.
history_ : dict of ndarray
    A row per epoch: `presented`, `loss`, `learning_rate`, `validation_loss`, `validation_score`
    and `seconds`. NaN means not measured.
loss_ : float
    The training loss of the last epoch, or NaN if there was none.
best_loss_ : float or None
    The lowest training loss. None under `early_stopping=True`.
loss_curve_ : list of float
    The training loss of each epoch, estimated over all samples.
validation_loss_curve_ : list of float or None
    The loss at each validation. That is after every epoch with `X_val` or `early_stopping=True`,
    and less often under the automatic split, which by default needs 400 rows.
validation_scores_ : list of float or None
    The accuracy or R^2 at each validation.
best_validation_score_ : float or None
    The highest of them, or with `X_val` or `early_stopping=True` that of the returned model.
""",
}
