// Building, applying and storing a model. Projection computes L'XR - L'MR, so a model keeps only
// the small offset L'MR, and not the mean face.
#include "core/subspace/lica.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARRAYS = 5,
    LINE_FLOATS = 16,   // arrays start on cache lines
    WHITENED_ROWS = 16, // of the whitening triangle, which are multiplied as one rectangle
};

struct FacedModel {
    FacedParts parts; // points into `values`, where the offset comes first
    _Alignas(LINE_FLOATS * sizeof(float)) float values[];
};

typedef struct {
    const float **values; // the field of a FacedParts
    size_t count;         // of its floats, when it is there
} Array;

// In the order in which they are stored.
static void list_arrays(FacedParts *parts, Array arrays[ARRAYS]) {
    FacedSides *sides = &parts->sides;
    size_t features = faced_shape_size(sides->output);
    arrays[0] = (Array){&parts->offset, features};
    arrays[1] = (Array){&sides->left, (size_t)sides->output.rows * sides->input.rows};
    arrays[2] = (Array){&sides->right, (size_t)sides->output.columns * sides->input.columns};
    arrays[3] = (Array){&parts->whitening, features * features};
    arrays[4] = (Array){&parts->gram, features * features};
}

static bool side_fits(const float *vectors, int input, int output) {
    return input > 0 && output > 0 && (vectors || input == output);
}

static bool parts_fit(const FacedParts *parts) {
    const FacedSides *sides = &parts->sides;
    return side_fits(sides->left, sides->input.rows, sides->output.rows) &&
           side_fits(sides->right, sides->input.columns, sides->output.columns) &&
           (!parts->gram ||
            (!parts->whitening && faced_shape_size(sides->output) <= FACED_MAX_ENDMEMBERS));
}

FacedModel *faced_model_assemble(const FacedParts *parts, const float *mean, FacedError *error) {
    if (!parts_fit(parts)) {
        faced_error_set(error, FACED_INVALID, "invalid_model",
                        "The model's parts do not take a %d x %d matrix to %d x %d.",
                        parts->input.rows, parts->input.columns, parts->sides.output.rows,
                        parts->sides.output.columns);
        return NULL;
    }
    FacedParts copy = *parts;
    Array arrays[ARRAYS];
    list_arrays(&copy, arrays);
    size_t starts[ARRAYS], total = 0;
    for (size_t i = 0; i < ARRAYS; i++) {
        starts[i] = total;
        if (i == 0 || *arrays[i].values) // a missing offset becomes zeros
            total += faced_round_up(arrays[i].count, LINE_FLOATS);
    }
    FacedModel *model = aligned_alloc(_Alignof(FacedModel), sizeof *model + total * sizeof(float));
    float *scratch = malloc(((mean ? faced_sides_scratch(&copy.sides) : 0) + 1) * sizeof *scratch);
    bool ok = (model && scratch) || faced_out_of_memory(error);
    if (ok) {
        memset(model->values, 0, total * sizeof(float));
        for (size_t i = 0; i < ARRAYS; i++)
            if (*arrays[i].values)
                *arrays[i].values =
                    memcpy(model->values + starts[i], (const void *)*arrays[i].values,
                           arrays[i].count * sizeof(float));
        copy.offset = model->values;
        model->parts = copy;
        if (mean)
            faced_sides_apply(&copy.sides, mean, 1, scratch, model->values);
        for (size_t i = 0; i < total; i++)
            ok &= isfinite(model->values[i]);
        if (!ok)
            faced_error_set(error, FACED_UNUSABLE, "out_of_range",
                            "The model holds values that are not finite. Train it again, on "
                            "matrices whose values are nearer to 1 in size.");
    }
    free(scratch);
    if (ok)
        return model;
    free(model);
    return NULL;
}

FacedModel *faced_model_new(FacedShape input, FacedShape output, const float *mean,
                            const float *left, const float *right, FacedError *error) {
    FacedParts parts = {.input = input, .sides = {input, output, left, right}};
    return faced_model_assemble(&parts, mean, error);
}

void faced_model_free(FacedModel *model) {
    free(model);
}

const FacedParts *faced_model_parts(const FacedModel *model) {
    return &model->parts;
}

FacedShape faced_model_input(const FacedModel *model) {
    return model->parts.input;
}

FacedShape faced_model_output(const FacedModel *model) {
    return model->parts.sides.output;
}

bool faced_model_reveals_faces(const FacedModel *model) {
    return model->parts.reveals_faces;
}

bool faced_model_project(const FacedModel *model, const float *matrices, size_t count,
                         float *features, FacedError *error) {
    const FacedParts *parts = &model->parts;
    size_t input = faced_shape_size(parts->input), size = faced_shape_size(parts->sides.output);
    size_t each = size + faced_sides_scratch(&parts->sides);
    float *scratch = malloc((count > 1 ? FACED_MODEL_BATCH : 1) * each * sizeof *scratch);
    bool ok = scratch || faced_out_of_memory(error);
    for (size_t done = 0; ok && done < count; done += FACED_MODEL_BATCH) {
        size_t batch = FACED_MIN(FACED_MODEL_BATCH, count - done);
        float *out = features + done * size, *y = parts->whitening ? scratch : out;
        faced_sides_apply(&parts->sides, matrices + done * input, batch, scratch + batch * size, y);
        for (size_t i = 0; i < batch; i++)
            for (size_t j = 0; j < size; j++)
                y[i * size + j] -= parts->offset[j];
        for (size_t row = 0; parts->whitening && row < size; row += WHITENED_ROWS) {
            size_t end = FACED_MIN(row + WHITENED_ROWS, size);
            FacedVectors rows = {parts->whitening + row * size, end - row, size};
            faced_dot_products((FacedVectors){y, batch, size}, rows, end, out + row, size);
        }
        for (size_t i = 0; ok && parts->gram && i < batch; i++)
            ok = faced_unmix(parts->gram, size, out + i * size, error);
    }
    free(scratch);
    return ok;
}

static float side_entry(const float *vectors, size_t length, size_t vector, size_t position) {
    return vectors ? vectors[vector * length + position] : (float)(vector == position);
}

bool faced_model_basis(const FacedModel *model, size_t index, float *pattern, FacedError *error) {
    const FacedSides *sides = &model->parts.sides;
    const float *whitening = model->parts.whitening;
    size_t size = faced_shape_size(sides->output);
    size_t rows = sides->input.rows, columns = sides->input.columns;
    if (index >= size)
        return faced_fail(error, FACED_INVALID, "invalid_feature",
                          "The model has %zu features, counted from 0, and none at %zu.", size,
                          index);
    memset(pattern, 0, rows * columns * sizeof *pattern);
    // An entry of Y responds to the outer product of a vector of L and one of R. A whitened feature
    // is a weighted sum of the entries up to its own.
    for (size_t entry = whitening ? 0 : index; entry <= index; entry++) {
        float weight = whitening ? whitening[index * size + entry] : 1;
        for (size_t i = 0; i < rows; i++) {
            float left = weight * side_entry(sides->left, rows, entry / sides->output.columns, i);
            for (size_t j = 0; j < columns; j++)
                pattern[i * columns + j] +=
                    left * side_entry(sides->right, columns, entry % sides->output.columns, j);
        }
    }
    return true;
}

// A stored model is this header and then the arrays that it announces, all little-endian.
typedef struct {
    uint32_t version, flags;
    FacedShape input, output;
} Header;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "models are stored as they are in memory");
enum { VERSION = 1, MAX_VALUES = 1 << 28 };
// The flags. The bits below these say which of the arrays follow.
enum { AS_COLUMN = 1 << ARRAYS, REVEALS_FACES = AS_COLUMN << 1 };

bool faced_model_save(const FacedModel *model, FacedBuffer *encoded, FacedError *error) {
    FacedParts parts = model->parts;
    Array arrays[ARRAYS];
    list_arrays(&parts, arrays);
    Header header = {VERSION, parts.reveals_faces ? REVEALS_FACES : 0, parts.input,
                     parts.sides.output};
    if (parts.sides.input.columns != parts.input.columns)
        header.flags |= AS_COLUMN;
    for (size_t i = 0; i < ARRAYS; i++)
        header.flags |= *arrays[i].values ? 1U << i : 0;
    bool ok = faced_buffer_append(encoded, &header, sizeof header, error);
    for (const Array *array = arrays; ok && array < arrays + ARRAYS; array++)
        if (*array->values)
            ok = faced_buffer_append(encoded, *array->values, array->count * sizeof(float), error);
    return ok;
}

static bool shape_is_sane(FacedShape shape) {
    return shape.rows > 0 && shape.columns > 0 && faced_shape_size(shape) <= MAX_VALUES;
}

// Points `parts` into `encoded`. Returns what is wrong, or NULL.
static const char *take_parts(FacedBytes *encoded, FacedParts *parts) {
    Header header;
    if (!faced_bytes_take(encoded, &header, sizeof header))
        return "it is cut short";
    if (header.version != VERSION)
        return "its format is not one that this version reads";
    if (header.flags >= 2 * REVEALS_FACES || !(header.flags & 1) || !shape_is_sane(header.input) ||
        !shape_is_sane(header.output))
        return "its header is damaged";
    FacedShape column = {(int)faced_shape_size(header.input), 1};
    *parts = (FacedParts){.input = header.input,
                          .sides = {.input = header.flags & AS_COLUMN ? column : header.input,
                                    .output = header.output},
                          .reveals_faces = header.flags & REVEALS_FACES};
    Array arrays[ARRAYS];
    list_arrays(parts, arrays);
    for (size_t i = 0; i < ARRAYS; i++) {
        if (!(header.flags & 1U << i))
            continue;
        size_t size = arrays[i].count * sizeof(float);
        if (size > encoded->size)
            return "it is cut short";
        *arrays[i].values = (const void *)encoded->data;
        *encoded = (FacedBytes){encoded->data + size, encoded->size - size};
    }
    return NULL;
}

FacedModel *faced_model_load(FacedBytes *encoded, FacedError *error) {
    FacedParts parts;
    const char *fault = take_parts(encoded, &parts);
    if (!fault)
        return faced_model_assemble(&parts, NULL, error);
    faced_error_set(error, FACED_INVALID, "invalid_model",
                    "The stored model cannot be loaded: %s. Train the collection again.", fault);
    return NULL;
}
