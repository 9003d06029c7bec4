"""The loss parameters that both regressors share."""

from dataclasses import dataclass

from speedmlp._checks import make_option_check, make_real_check
from speedmlp._losses import REGRESSION_LOSSES, Loss, RegressionLossName
from speedmlp._preprocessing.targets import RegressionTarget, Target
from speedmlp._types import Array
from speedmlp.rules import Rule


@dataclass(eq=False, repr=False, kw_only=True)
class RegressionLossMixin:
    loss: RegressionLossName = "squared_error"
    quantile: float = 0.5

    def _check_loss_parameters(self) -> None:
        make_option_check(*REGRESSION_LOSSES)(self.loss, "loss")
        make_real_check(0, 1, "neither")(self.quantile, "quantile")
        if self.quantile != 0.5 and REGRESSION_LOSSES[self.loss].parameter_name != "quantile":
            raise ValueError(
                f"quantile={self.quantile} takes effect only with loss='quantile', not with "
                f"loss={self.loss!r}."
            )

    def _make_new_target(self, y: Array) -> RegressionTarget:
        return RegressionTarget(y.size // len(y), REGRESSION_LOSSES[self.loss].default_link)

    def _make_loss(self, target: Target) -> Loss:
        """Return the loss. Raise ValueError if its link is not that of `target`."""
        loss_class = REGRESSION_LOSSES[self.loss]
        if loss_class.default_link is not target.link:
            raise ValueError(
                f"Training cannot continue with loss={self.loss!r}: it requires the output "
                f"activation {loss_class.default_link.activation!r}, but the model has "
                f"{target.link.activation!r}."
            )
        name = loss_class.parameter_name
        return loss_class(target.link, float(getattr(self, name)) if name else 0.0)


def squeeze_outputs(values: Array) -> Array:
    """Drop axis 1 if there is only one output."""
    return values[:, 0] if values.shape[1] == 1 else values


def check_regression_rule(presentation: str | Rule) -> None:
    if getattr(presentation, "correct", None) == "winner":
        raise ValueError(
            "presentation has correct='winner', which needs class labels. A regressor needs "
            "correct='d_max'."
        )
