"""Ownership of a fitted network's parameters."""

from collections.abc import Callable, Hashable

from speedmlp._mlp.predictor import Predictor
from speedmlp._training.layers import Layers, PackedLayers


class ParameterStore:
    """Holds the parameters, and permits caching or overwriting them only while that is safe.

    Once a user has read `coefs_`, the arrays may change at any time, so no packed copy is valid.
    Once anyone else refers to the arrays, `partial_fit` must not update them in place.
    """

    __slots__ = "_is_exposed", "_owns_buffers", "_parameters", "_predictors"

    def __init__(self, parameters: Layers | PackedLayers, owns_buffers: bool = False) -> None:
        self._parameters, self._owns_buffers, self._is_exposed = parameters, owns_buffers, False
        self._predictors: dict[Hashable, Predictor] = {}

    @property
    def parameters(self) -> Layers | PackedLayers:
        """The parameters in their current form, for reading only."""
        return self._parameters

    @property
    def layers(self) -> Layers:
        """The unpacked parameters, for reading only."""
        parameters = self._parameters
        return parameters if isinstance(parameters, Layers) else parameters.layers

    @property
    def owns_buffers(self) -> bool:
        """Whether the parameters and the solver's moments may be overwritten in place."""
        return self._owns_buffers

    def share_layers(self) -> Layers:
        """Return the layers to a reader that may keep them, and clear `owns_buffers`."""
        self._owns_buffers = False
        return self.layers

    def expose_layers(self) -> Layers:
        """Return the layers to the user, who may edit them, and disable the predictor cache."""
        self._parameters = layers = self.share_layers()
        self._is_exposed, self._predictors = True, {}
        return layers

    def get_predictor[*Key](
        self, key: tuple[*Key], make_predictor: Callable[[bool, *Key], Predictor]
    ) -> Predictor:
        """Return `make_predictor(is_cached, *key)`, cached unless the layers are exposed."""
        if (predictor := self._predictors.get(key)) is None:
            predictor = make_predictor(not self._is_exposed, *key)
            if not self._is_exposed:
                self._predictors[key] = predictor
        return predictor
