"""Export of an MLP to C. A file defines one global symbol, so several can be linked together."""

from string import Template
from textwrap import indent

import numpy as np

from speedmlp._export.c_syntax import check_identifier, format_comment_string, format_constant_array
from speedmlp._export.layers import copy_validated_layers
from speedmlp._export.names import get_class_names, get_feature_names
from speedmlp._input.schema import FeatureSchema
from speedmlp._mlp.model import MLPModel
from speedmlp._preprocessing.targets import ClassificationTarget, Target
from speedmlp._training.layers import Layers
from speedmlp._types import FloatArray

MAX_STACK_BYTES = 16 * 1024  # a thread's whole stack may be 128 KiB
SIZEOF_DOUBLE = 8

ACTIVATION_EXPRESSIONS = {
    "identity": "z[j]",
    "logistic": "1 / (1 + exp(-z[j]))",
    "tanh": "tanh(z[j])",
    "relu": "z[j] < 0 ? 0 : z[j]",
    "exp": "exp(z[j])",
}
BINARY_OUTPUT_CODE = """\
out[0] = 1 / (1 + exp(z[0]));
out[1] = 1 / (1 + exp(-z[0]));"""
SOFTMAX_OUTPUT_CODE = """\
double max_logit = z[0], total = 0;
for (long j = 1; j < n_outputs; j++) max_logit = z[j] > max_logit ? z[j] : max_logit;
for (long j = 0; j < n_outputs; j++) total += out[j] = exp(z[j] - max_logit);
for (long j = 0; j < n_outputs; j++) out[j] /= total;"""
CLIP_CODE = """
            if (layer == 0) value = value < low[i] ? low[i] : value > high[i] ? high[i] : value;"""

FILE_TEMPLATE = Template("""\
/* A multilayer perceptron, exported by speedmlp. It is C99. Link it with -lm.
 *
 * The function reads one sample from x and writes its outputs to out. They are all NaN if x holds
 * a NaN or an infinity; -ffast-math would disable that check. The function is thread-safe.
 *
$legend
 */

$includes

void $name(const double *x, double *out);

void $name(const double *x, double *out) {
    static const long sizes[] = {$sizes};
    const long n_layers = $n_layers, n_outputs = $n_outputs, max_width = $max_width;
    /* Each layer's intercepts, then its coefficients from each input in turn. */
$arrays

    for (long i = 0; i < sizes[0]; i++)
        if (!isfinite(x[i])) {
            $fill_with_nan
            return;
        }

$allocation
    const double *w = weights, *in = x;
    double *z = units;
    for (long layer = 0; layer < n_layers; layer++) {
        const long n = sizes[layer + 1];
        z = units + layer % 2 * max_width;
        for (long j = 0; j < n; j++) z[j] = *w++;
        for (long i = 0; i < sizes[layer]; i++, w += n) {
            double value = in[i];$clip
            for (long j = 0; j < n; j++) z[j] += value * w[j];
        }
        if (layer < n_layers - 1)
            for (long j = 0; j < n; j++) z[j] = $activation;
        in = z;
    }

$epilogue
}
""")
NAN_OUTPUT_CODE = "for (long j = 0; j < n_outputs; j++) out[j] = NAN;"
HEAP_ALLOCATION_CODE = f"""\
/* The activations are too large for the stack. */
double *units = (double *)malloc(2 * (size_t)max_width * sizeof(double));
if (!units) {{
    {NAN_OUTPUT_CODE}
    return;
}}"""


def export_c(model: MLPModel, schema: FeatureSchema, activation: str, name: str) -> str:
    """Return the text of a C99 file that defines `void name(const double *x, double *out)`.

    `activation` is that of the hidden layers.
    """
    check_identifier(name)
    layers, bounds = copy_validated_layers(model, schema), model.scaler.bounds
    if bounds is not None and np.isinf(bounds).all():
        bounds = None
    widths, outputs = layers.layer_sizes[1:], describe_outputs(model.target)
    features = map(format_comment_string, get_feature_names(schema))
    legend = [f"x[{j}]: {feature}" for j, feature in enumerate(features)]
    legend += [f"out[{j}]: {description}" for j, description in enumerate(outputs)]

    includes, epilogue = "#include <math.h>", generate_output_code(model.target)
    allocation = f"double units[2 * {max(widths)}];"
    if 2 * max(widths) * SIZEOF_DOUBLE > MAX_STACK_BYTES:
        includes += "\n#include <stdlib.h>"
        allocation, epilogue = HEAP_ALLOCATION_CODE, f"{epilogue}\nfree(units);"

    return FILE_TEMPLATE.substitute(
        name=name,
        legend=indent("\n".join(legend), " * "),
        includes=includes,
        sizes=", ".join(map(str, layers.layer_sizes)),
        n_layers=len(widths),
        n_outputs=len(outputs),
        max_width=max(widths),
        arrays=indent(generate_constant_arrays(layers, bounds), "    "),
        fill_with_nan=NAN_OUTPUT_CODE,
        allocation=indent(allocation, "    "),
        clip="" if bounds is None else CLIP_CODE,
        activation=ACTIVATION_EXPRESSIONS[activation],
        epilogue=indent(epilogue, "    "),
    )


def describe_outputs(target: Target) -> list[str]:
    """Return a description of each element of `out`, for the file's header comment."""
    if isinstance(target, ClassificationTarget):
        return [
            f"the probability of {format_comment_string(name)}" for name in get_class_names(target)
        ]
    return [f"the prediction of target {j}" for j in range(target.n_outputs)]


def generate_output_code(target: Target) -> str:
    """Return the statements that compute `out` from the logits `z`."""
    if isinstance(target, ClassificationTarget) and not target.is_multilabel:
        return BINARY_OUTPUT_CODE if target.is_binary else SOFTMAX_OUTPUT_CODE
    expression = ACTIVATION_EXPRESSIONS[target.link.activation]
    return f"for (long j = 0; j < n_outputs; j++) out[j] = {expression};"


def generate_constant_arrays(layers: Layers, bounds: FloatArray | None) -> str:
    """Return the definitions of `weights` and, if there are clip bounds, `low` and `high`."""
    pairs = zip(layers.intercepts, layers.coefs, strict=True)
    arrays = {"weights": np.concatenate([np.vstack(pair).ravel() for pair in pairs])}
    if bounds is not None:
        arrays["low"], arrays["high"] = bounds
    return "\n".join(format_constant_array(name, values) for name, values in arrays.items())
