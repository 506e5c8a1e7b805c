// Y = L'XR - L'MR, then whitening or unmixing. A matrix gets the same features, to the bit, alone
// or in a batch.
#include "core/subspace/parts.h"
#include "core/subspace/unmixing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PANEL = 16,      // rows of the whitening triangle that are multiplied as one rectangle
    LINE_FLOATS = 16 // arrays start on cache lines
};

struct FacedModel {
    FacedParts parts;
    _Alignas(LINE_FLOATS * sizeof(float)) float values[];
};

void faced_parts_list(FacedParts *parts, FacedPart list[FACED_PART_COUNT]) {
    FacedSides *sides = &parts->sides;
    size_t features = faced_shape_size(sides->output);
    list[0] = (FacedPart){&parts->offset, features};
    list[1] = (FacedPart){&sides->left, (size_t)sides->output.rows * sides->input.rows};
    list[2] = (FacedPart){&sides->right, (size_t)sides->output.columns * sides->input.columns};
    list[3] = (FacedPart){&parts->whitening, features * features};
    list[4] = (FacedPart){&parts->gram, features * features};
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

static size_t whole_lines(size_t floats) {
    return (floats + LINE_FLOATS - 1) / LINE_FLOATS * LINE_FLOATS;
}

// The copy always has an offset, at the front of `values`; `*total` counts all of those.
static FacedModel *copy_parts(FacedParts parts, size_t *total) {
    FacedPart list[FACED_PART_COUNT];
    faced_parts_list(&parts, list);
    size_t starts[FACED_PART_COUNT];
    *total = 0;
    for (size_t i = 0; i < FACED_PART_COUNT; i++) {
        starts[i] = *total;
        *total += i == 0 || *list[i].values ? whole_lines(list[i].count) : 0;
    }
    FacedModel *model = aligned_alloc(_Alignof(FacedModel), sizeof *model + *total * sizeof(float));
    if (!model)
        return NULL;
    memset(model->values, 0, *total * sizeof(float));
    for (size_t i = 0; i < FACED_PART_COUNT; i++)
        if (*list[i].values)
            *list[i].values = memcpy(model->values + starts[i], (const void *)*list[i].values,
                                     list[i].count * sizeof(float));
    model->parts = parts;
    model->parts.offset = model->values;
    return model;
}

static bool project_mean(FacedModel *model, const float *mean, FacedError *error) {
    float *scratch = malloc((faced_sides_scratch(&model->parts.sides) + 1) * sizeof *scratch);
    if (!scratch)
        return faced_out_of_memory(error);
    faced_sides_apply(&model->parts.sides, mean, 1, scratch, model->values);
    free(scratch);
    return true;
}

static bool check_finite(const float *values, size_t count, FacedError *error) {
    bool finite = true;
    for (size_t i = 0; i < count; i++)
        finite &= isfinite(values[i]);
    return finite || faced_fail(error, FACED_UNUSABLE, "out_of_range",
                                "The model holds values that are not finite. Train it again, on "
                                "matrices whose values are nearer to 1 in size.");
}

FacedModel *faced_model_assemble(const FacedParts *parts, const float *mean, FacedError *error) {
    if (!parts_fit(parts)) {
        faced_error_set(error, FACED_INVALID, "invalid_model",
                        "The model's parts do not take a %d x %d matrix to %d x %d.",
                        parts->input.rows, parts->input.columns, parts->sides.output.rows,
                        parts->sides.output.columns);
        return NULL;
    }
    size_t total;
    FacedModel *model = copy_parts(*parts, &total);
    if ((model || faced_out_of_memory(error)) && (!mean || project_mean(model, mean, error)) &&
        check_finite(model->values, total, error))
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

static void whiten(const float *triangle, size_t size, const float *plain, size_t count,
                   float *features) {
    for (size_t row = 0; row < size; row += PANEL) {
        size_t end = FACED_MIN(row + PANEL, size);
        faced_dot_products((FacedVectors){plain, count, size},
                           (FacedVectors){triangle + row * size, end - row, size}, end,
                           features + row, size);
    }
}

static bool project_batch(const FacedParts *parts, const float *matrices, size_t count,
                          float *scratch, float *features, FacedError *error) {
    size_t size = faced_shape_size(parts->sides.output);
    float *plain = parts->whitening ? scratch : features;
    faced_sides_apply(&parts->sides, matrices, count, scratch + count * size, plain);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < size; j++)
            plain[i * size + j] -= parts->offset[j];
    if (parts->whitening)
        whiten(parts->whitening, size, plain, count, features);
    for (size_t i = 0; parts->gram && i < count; i++)
        if (!faced_unmix(parts->gram, size, features + i * size, error))
            return false;
    return true;
}

bool faced_model_project(const FacedModel *model, const float *matrices, size_t count,
                         float *features, FacedError *error) {
    const FacedParts *parts = &model->parts;
    size_t input = faced_shape_size(parts->input), output = faced_shape_size(parts->sides.output);
    size_t each = output + faced_sides_scratch(&parts->sides);
    float *scratch = malloc((count > 1 ? FACED_MODEL_BATCH : 1) * each * sizeof *scratch);
    bool ok = scratch || faced_out_of_memory(error);
    for (size_t done = 0; ok && done < count; done += FACED_MODEL_BATCH)
        ok = project_batch(parts, matrices + done * input,
                           FACED_MIN(FACED_MODEL_BATCH, count - done), scratch,
                           features + done * output, error);
    free(scratch);
    return ok;
}

static float side_entry(const float *vectors, size_t length, size_t vector, size_t position) {
    return vectors ? vectors[vector * length + position] : (float)(vector == position);
}

// Adds `weight` times the outer product of the two vectors that give entry `index` of Y.
static void add_pattern(const FacedSides *sides, size_t index, float weight, float *pattern) {
    size_t rows = sides->input.rows, columns = sides->input.columns;
    for (size_t i = 0; i < rows; i++) {
        float left = weight * side_entry(sides->left, rows, index / sides->output.columns, i);
        for (size_t j = 0; j < columns; j++)
            *pattern++ +=
                left * side_entry(sides->right, columns, index % sides->output.columns, j);
    }
}

bool faced_model_basis(const FacedModel *model, size_t index, float *pattern, FacedError *error) {
    const FacedParts *parts = &model->parts;
    size_t size = faced_shape_size(parts->sides.output);
    if (index >= size)
        return faced_fail(error, FACED_INVALID, "invalid_feature",
                          "The model has %zu features, counted from 0, and none at %zu.", size,
                          index);
    memset(pattern, 0, faced_shape_size(parts->input) * sizeof *pattern);
    if (!parts->whitening)
        add_pattern(&parts->sides, index, 1, pattern);
    for (size_t j = 0; parts->whitening && j <= index; j++)
        add_pattern(&parts->sides, j, parts->whitening[index * size + j], pattern);
    return true;
}
