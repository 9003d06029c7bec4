/* Conversion between packed parameters, which act on scaled values, and scikit-learn's, which
 * act on raw values. The bias is always computed in double precision, because it cancels offsets
 * as large as timestamps. */

/* Up to PANEL_WIDTH outputs of a layer. The weight from input i to output j is at index
 * start + i * input_stride + j * output_stride of the packed array. */
typedef struct {
    int64_t n_outputs, start, input_stride, output_stride;
    double offset[PANEL_WIDTH], factor[PANEL_WIDTH]; /* the scaling of these outputs */
} output_panel;

static void init_output_panel(output_panel *panel, const layer_layout *layout, int64_t first_output,
                              smlp_scaling output_scaling) {
    column_location location = locate_column(layout, layout->is_transposed ? 0 : first_output);
    panel->n_outputs = MIN(PANEL_WIDTH, layout->n_outputs - first_output);
    panel->start = location.start + (layout->is_transposed ? first_output * location.stride : 0);
    panel->input_stride = layout->is_transposed ? 1 : location.stride;
    panel->output_stride = layout->is_transposed ? location.stride : 1;
    for (int64_t j = 0; j < panel->n_outputs; j++) {
        panel->offset[j] = output_scaling.offset ? output_scaling.offset[first_output + j] : 0;
        panel->factor[j] = output_scaling.factor ? output_scaling.factor[first_output + j] : 1;
    }
}

static void pack(const smlp_network *network, int64_t layer, const double *coef,
                 const double *intercept, smlp_scaling input_scaling, smlp_scaling output_scaling,
                 void *packed) {
    const layer_layout layout = get_layout(network, layer);
    for (int64_t first_output = 0; first_output < layout.n_outputs; first_output += PANEL_WIDTH) {
        output_panel panel;
        init_output_panel(&panel, &layout, first_output, output_scaling);
        double bias[PANEL_WIDTH];
        for (int64_t j = 0; j < panel.n_outputs; j++)
            bias[j] = intercept[first_output + j] - panel.offset[j];
        for (int64_t i = 0; i <= layout.n_inputs; i++) {
            const bool is_scaled = input_scaling.factor && i < layout.n_inputs;
            const double *raw_row =
                i < layout.n_inputs ? coef + i * layout.n_outputs + first_output : bias;
            const double scale = is_scaled ? 1 / input_scaling.factor[i] : 1;
            real *restrict packed_row = (real *)packed + panel.start + i * panel.input_stride;
            if (is_scaled)
                for (int64_t j = 0; j < panel.n_outputs; j++)
                    bias[j] += input_scaling.offset[i] * raw_row[j];
            if (panel.output_stride == 1)
                for (int64_t j = 0; j < panel.n_outputs; j++)
                    packed_row[j] = (real)(raw_row[j] * scale * panel.factor[j]);
            else
                for (int64_t j = 0; j < panel.n_outputs; j++)
                    packed_row[j * panel.output_stride] =
                        (real)(raw_row[j] * scale * panel.factor[j]);
        }
    }
}

static void unpack(const smlp_network *network, int64_t layer, double *coef, double *intercept,
                   smlp_scaling input_scaling, smlp_scaling output_scaling, const void *packed) {
    const layer_layout layout = get_layout(network, layer);
    for (int64_t first_output = 0; first_output < layout.n_outputs; first_output += PANEL_WIDTH) {
        output_panel panel;
        init_output_panel(&panel, &layout, first_output, output_scaling);
        double scale[PANEL_WIDTH];
        for (int64_t j = 0; j < panel.n_outputs; j++) scale[j] = 1 / panel.factor[j];
        for (int64_t i = 0; i <= layout.n_inputs; i++) {
            const bool is_scaled = input_scaling.factor && i < layout.n_inputs;
            double *restrict raw_row =
                (i < layout.n_inputs ? coef + i * layout.n_outputs : intercept) + first_output;
            const double factor = is_scaled ? input_scaling.factor[i] : 1;
            const real *restrict packed_row =
                (const real *)packed + panel.start + i * panel.input_stride;
            if (panel.output_stride == 1)
                for (int64_t j = 0; j < panel.n_outputs; j++)
                    raw_row[j] = packed_row[j] * factor * scale[j];
            else
                for (int64_t j = 0; j < panel.n_outputs; j++)
                    raw_row[j] = packed_row[j * panel.output_stride] * factor * scale[j];
            if (is_scaled)
                for (int64_t j = 0; j < panel.n_outputs; j++)
                    panel.offset[j] -= input_scaling.offset[i] * raw_row[j];
        }
        for (int64_t j = 0; j < panel.n_outputs; j++)
            intercept[first_output + j] += panel.offset[j];
    }
}
