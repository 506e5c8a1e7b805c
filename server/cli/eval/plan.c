// --methods is a list of METHOD[:OPTION[=VALUE]]..., and --dims a list of M, L1xL2 or auto.
#include "core/subspace/methods.h"
#include "server/base/text.h"
#include "server/cli/eval/eval.h"

#include <stdlib.h>

enum { MAX_DIMS = 1000000 };

#define refuse(...) faced_fail(error, FACED_INVALID, "invalid_options", __VA_ARGS__)

static bool read_count(const char *text, int *count) {
    int64_t value;
    if (!text_to_integer(text, &value) || value < 1 || value > MAX_DIMS)
        return false;
    *count = (int)value;
    return true;
}

// Copies the text up to `separator` and moves past it. The cursor is NULL after the last item.
static bool take_item(const char **cursor, char separator, char item[EVAL_LABEL_SIZE]) {
    if (!*cursor)
        return false;
    const char *end = strchrnul(*cursor, separator);
    bool fits = end - *cursor < EVAL_LABEL_SIZE;
    snprintf(item, EVAL_LABEL_SIZE, "%.*s", fits ? (int)(end - *cursor) : 0, *cursor);
    *cursor = *end ? end + 1 : NULL;
    return true;
}

bool eval_parse_dims(const char *text, int dims[2]) {
    char first[EVAL_LABEL_SIZE];
    dims[0] = dims[1] = 0;
    return take_item(&text, 'x', first) && read_count(first, &dims[0]) &&
           (!text || read_count(text, &dims[1]));
}

static bool read_option(const char *name, const char *value, FacedTrainOptions *options) {
    if (!strcmp(name, "whiten") || !strcmp(name, "pca"))
        return text_to_flag(value ? value : "true",
                            *name == 'w' ? &options->whiten : &options->pca);
    if (!value)
        return false;
    int unmixing;
    if (!strcmp(name, "unmixing") && text_to_choice(value, faced_unmixing_names, &unmixing)) {
        options->unmixing = unmixing;
        return true;
    }
    return (!strcmp(name, "dims") && eval_parse_dims(value, options->dims)) ||
           (!strcmp(name, "pca_dims") && read_count(value, &options->pca_dims)) ||
           (!strcmp(name, "iterations") && read_count(value, &options->iterations)) ||
           (!strcmp(name, "ridge") && text_to_number(value, &options->ridge)) ||
           (!strcmp(name, "alpha") && text_to_number(value, &options->alpha));
}

// The label is the method as given, less its dims.
static bool read_method(const char *text, char label[EVAL_LABEL_SIZE], FacedTrainOptions *options,
                        FacedError *error) {
    take_item(&text, ':', label);
    snprintf(options->method, sizeof options->method, "%.31s", label);
    for (char option[EVAL_LABEL_SIZE], name[EVAL_LABEL_SIZE]; take_item(&text, ':', option);) {
        const char *value = option;
        take_item(&value, '=', name);
        if (!read_option(name, value, options))
            return refuse("Cannot read the option \"%s\". Use whiten, pca, dims=, pca_dims=, "
                          "iterations=, ridge=, alpha= or unmixing=pinv|fcls.",
                          option);
        size_t length = strlen(label);
        if (strcmp(name, "dims") != 0) // fits, as the whole text did
            memcpy(stpcpy(label + length, ":"), option, strlen(option) + 1);
    }
    return true;
}

static bool add_row(Eval *eval, const char *label, const FacedTrainOptions *options,
                    FacedError *error) {
    for (size_t row = 0; row < eval->rows; row++)
        if (!strcmp(eval->labels[row], label) &&
            !memcmp(eval->results[row].options.dims, options->dims, sizeof options->dims))
            return true;
    if (eval->rows == EVAL_MAX_ROWS)
        return refuse("These methods and dims make more than %d rows. Ask for fewer.",
                      EVAL_MAX_ROWS);
    snprintf(eval->labels[eval->rows], EVAL_LABEL_SIZE, "%s", label);
    eval->results[eval->rows++].options = *options;
    return true;
}

// One number stands for both sides of a two-sided method, and a pair gives a one-sided method its
// columns and a vector method their product. A matrix method's are cut to the shape.
static void fit_dims(const FacedMethod *method, FacedShape shape, int dims[2]) {
    FacedShape asked = {FACED_MIN(dims[0], shape.rows),
                        FACED_MIN(dims[1] ? dims[1] : dims[0], shape.columns)};
    FacedShape output = dims[0] ? asked : faced_method_output(method, dims, shape);
    if (method->keeps == FACED_KEEPS_AXES)
        dims[0] = dims[1] ? (int)FACED_MIN((int64_t)dims[0] * dims[1], MAX_DIMS) : dims[0];
    else
        dims[0] = method->keeps == FACED_KEEPS_BOTH ? output.rows : output.columns;
    dims[1] = method->keeps == FACED_KEEPS_BOTH ? output.columns : 0;
}

static bool add_method(Eval *eval, const char *text, const char *dims, FacedError *error) {
    FacedTrainOptions options = faced_train_options();
    if (!strcmp(text, "default"))
        return add_row(eval, text, &options, error);
    char label[EVAL_LABEL_SIZE], item[EVAL_LABEL_SIZE];
    FacedShape shape = faced_recipe_shape(&eval->recipe);
    if (!read_method(text, label, &options, error) ||
        !faced_train_options_check(&options, shape, error))
        return false;
    if (options.dims[0] || options.alpha > 0)
        return add_row(eval, label, &options, error);
    while (take_item(&dims, ',', item)) {
        if (!eval_parse_dims(item, options.dims) && strcmp(item, "auto") != 0)
            return refuse(
                "Cannot read the dims \"%s\". Use a number, a pair such as 12x8, or auto.", item);
        fit_dims(faced_method_find(options.method), shape, options.dims);
        if (!add_row(eval, label, &options, error))
            return false;
    }
    return true;
}

bool eval_plan(Eval *eval, const char *methods, const char *dims, FacedError *error) {
    bool ok = true;
    for (char item[EVAL_LABEL_SIZE]; ok && take_item(&methods, ',', item);) {
        bool all = !strcmp(item, "all");
        for (size_t i = 0; all && ok && faced_method_name(i); i++)
            ok = add_method(eval, faced_method_name(i), dims, error);
        if (!all)
            ok = add_method(eval, item, dims, error);
    }
    return ok;
}
