// The kernels in plain C, for any processor.
#include "core/network/convnet/kernels.h"

#include <math.h>

static void activate(const FacedEpilogue *epilogue, size_t plane, float *restrict values) {
    const float *bias = epilogue->bias + plane * FACED_PANEL, ceiling = epilogue->ceiling;
    for (int i = 0; i < FACED_PANEL; i++)
        values[i] += bias[i];
    for (int i = 0; epilogue->slope && i < FACED_PANEL; i++)
        values[i] *= values[i] < 0 ? epilogue->slope[plane * FACED_PANEL + i] : 1;
    for (int i = 0; ceiling > 0 && i < FACED_PANEL; i++)
        values[i] = FACED_MIN(FACED_MAX(values[i], 0), ceiling);
}

static float value_at(const FacedStep *step, int x, int y, int colour) {
    const FacedImage *image = step->image;
    if (x < 0 || y < 0 || x >= step->input.width || y >= step->input.height)
        return 0;
    if (x >= image->width || y >= image->height)
        return step->image_port->beyond;
    return image->pixels[3 * ((size_t)y * image->width + x) + colour] *
               step->image_port->gain[colour] +
           step->image_port->offset[colour];
}

static void gather_patch(const FacedStep *step, int left, int top, FacedPanel *vector,
                         size_t pitch) {
    memset(vector + pitch, 0, sizeof *vector);
    for (int row = 0; row < FACED_PATCH_SIDE; row++)
        for (int byte = 0; byte < 3 * FACED_PATCH_SIDE; byte++) {
            const int at = faced_patch_position(row, byte);
            vector[at / FACED_PANEL * pitch][at % FACED_PANEL] =
                value_at(step, left + byte / 3, top + row, byte % 3);
        }
}

static void gather_window(const FacedStep *step, size_t plane, int left, int top,
                          float *restrict values) {
    const FacedLayer *layer = step->layer;
    const FacedMap *input = &step->input;
    const int side = layer->window.side;
    for (int i = 0; i < FACED_PANEL; i++)
        values[i] = layer->taps ? 0 : -INFINITY;
    for (int y = FACED_MAX(top, 0); y < FACED_MIN(top + side, input->height); y++)
        for (int x = FACED_MAX(left, 0); x < FACED_MIN(left + side, input->width); x++) {
            const float *pixel = input->values[(plane * input->height + y) * input->width + x];
            const size_t tap = ((plane * side + y - top) * side + x - left) * FACED_PANEL;
            for (int i = 0; i < FACED_PANEL; i++)
                values[i] = layer->taps ? values[i] + pixel[i] * layer->taps[tap + i]
                                        : FACED_MAX(values[i], pixel[i]);
        }
    if (layer->taps)
        activate(&layer->after_taps, plane, values);
}

static void gather(const FacedStep *step, size_t first, size_t count, FacedPanel *vectors,
                   size_t pitch) {
    const FacedWindow window = step->layer->window;
    const FacedMap *input = &step->input;
    for (size_t i = 0; i < count; i++) {
        const int x = (int)((first + i) % step->output.width);
        const int y = (int)((first + i) / step->output.width);
        const int left = x * window.stride - window.padding;
        const int top = y * window.stride - window.padding;
        if (step->layer->gather == FACED_GATHER_PATCH)
            gather_patch(step, left, top, vectors + i, pitch);
        for (size_t plane = 0; plane < input->planes; plane++)
            if (step->layer->gather == FACED_GATHER_UPSAMPLE)
                memcpy(vectors[plane * pitch + i],
                       input->values[(plane * input->height + y / 2) * input->width + x / 2],
                       sizeof *vectors);
            else
                gather_window(step, plane, left, top, vectors[plane * pitch + i]);
    }
}

static float quantise(const FacedPanel *vectors, size_t count, size_t pitch, size_t depth,
                      FacedCodes *codes) {
    float most = 1e-30f;
    for (size_t pixel = 0; pixel < count; pixel++) {
        float squares[FACED_PANEL] = {0}, sum = 0;
        for (size_t plane = 0; plane < depth; plane++)
            for (int i = 0; i < FACED_PANEL; i++)
                squares[i] += vectors[plane * pitch + pixel][i] * vectors[plane * pitch + pixel][i];
        for (int i = 0; i < FACED_PANEL; i++)
            sum += squares[i];
        most = FACED_MAX(most, sum);
    }
    const float gain = FACED_INPUT_LENGTH / sqrtf(most);
    for (size_t plane = 0; plane < depth; plane++, vectors += pitch)
        for (size_t pixel = 0; pixel < count; pixel++, codes++)
            for (int i = 0; i < FACED_PANEL; i++)
                (*codes)[i] = (int16_t)(int32_t)rintf(vectors[pixel][i] * gain);
    return 1 / gain;
}

static void multiply(const FacedFactors *f, FacedSums *sums) {
    for (size_t panel = 0; panel < f->panels; panel++)
        for (size_t pixel = 0; pixel < f->pixels; pixel++) {
            const int16_t *weights = f->weights + panel * faced_panel_weights(f->depth);
            int32_t sum[FACED_PANEL] = {0};
            for (size_t plane = 0; plane < f->depth; plane++)
                for (int at = 0; at < FACED_PANEL; at += 2, weights += 2 * FACED_PANEL) {
                    const int16_t *pair = f->inputs[plane * f->pixels + pixel] + at;
                    for (int i = 0; i < FACED_PANEL; i++)
                        sum[i] += pair[0] * weights[2 * i] + pair[1] * weights[2 * i + 1];
                }
            memcpy(sums[panel * f->pixels + pixel], sum, sizeof sum);
        }
}

static void dequantise(const FacedProduct *product, size_t panel, const FacedSums *sums,
                       size_t count, float scale, FacedPanel *values) {
    for (size_t pixel = 0; pixel < count; pixel++) {
        for (int i = 0; i < FACED_PANEL; i++)
            values[pixel][i] = sums[pixel][i] * (product->scales[panel * FACED_PANEL + i] * scale);
        activate(&product->epilogue, panel, values[pixel]);
    }
}

const FacedKernels faced_kernels_portable = {gather, quantise, multiply, dequantise};
