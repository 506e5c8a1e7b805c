#include "server/cli/eval/plan.h"

#include "core/subspace/methods.h"
#include "server/cli/common/options.h"

#include <stdio.h>
#include <string.h>

#define refuse(...) faced_fail(error, FACED_INVALID, "invalid_options", __VA_ARGS__)

// Copies the text up to `separator` and moves past it. The cursor is NULL after the last item.
static bool take_item(const char **cursor, char separator, char item[PLAN_LABEL_SIZE]) {
    if (!*cursor)
        return false;
    const char *end = strchrnul(*cursor, separator);
    bool fits = end - *cursor < PLAN_LABEL_SIZE;
    snprintf(item, PLAN_LABEL_SIZE, "%.*s", fits ? (int)(end - *cursor) : 0, *cursor);
    *cursor = *end ? end + 1 : NULL;
    return true;
}

static bool read_method(const char *text, char label[PLAN_LABEL_SIZE], FacedTrainOptions *options,
                        FacedError *error) {
    take_item(&text, ':', label);
    snprintf(options->method, sizeof options->method, "%.31s", label);
    for (char option[PLAN_LABEL_SIZE]; take_item(&text, ':', option);) {
        if (!train_option_parse(option, options, error))
            return false;
        size_t length = strlen(label);
        if (strncmp(option, "dims=", strlen("dims=")) != 0) // fits, as the whole text did
            memcpy(stpcpy(label + length, ":"), option, strlen(option) + 1);
    }
    return true;
}

// Does nothing if the plan has such a row already.
static bool add_row(Plan *plan, const char *label, const FacedTrainOptions *options,
                    FacedError *error) {
    size_t series = 0;
    while (series < plan->series_count && strcmp(plan->labels[series], label) != 0)
        series++;
    for (size_t row = 0; row < plan->rows; row++)
        if (plan->series[row] == series &&
            !memcmp(plan->results[row].options.dims, options->dims, sizeof options->dims))
            return true;
    if (plan->rows == PLAN_MAX_ROWS)
        return refuse("These methods and dims make more than %d rows. Ask for fewer.",
                      PLAN_MAX_ROWS);
    if (series == plan->series_count)
        snprintf(plan->labels[plan->series_count++], PLAN_LABEL_SIZE, "%s", label);
    plan->series[plan->rows] = series;
    plan->results[plan->rows++].options = *options;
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

static bool add_method(Plan *plan, const char *text, const char *dims, FacedShape shape,
                       FacedError *error) {
    FacedTrainOptions options = faced_train_options();
    if (!strcmp(text, "default"))
        return add_row(plan, text, &options, error);
    char label[PLAN_LABEL_SIZE], item[PLAN_LABEL_SIZE];
    if (!read_method(text, label, &options, error) ||
        !faced_train_options_check(&options, shape, error))
        return false;
    if (options.dims[0] || options.alpha > 0) // either of them decides the dims
        return add_row(plan, label, &options, error);
    while (take_item(&dims, ',', item)) {
        if (!parse_dims(item, options.dims) && strcmp(item, "auto") != 0)
            return refuse(
                "Cannot read the dims \"%s\". Use a number, a pair such as 12x8, or auto.", item);
        fit_dims(faced_method_find(options.method), shape, options.dims);
        if (!add_row(plan, label, &options, error))
            return false;
    }
    return true;
}

bool plan_make(Plan *plan, const char *methods, const char *dims, FacedShape shape,
               FacedError *error) {
    bool ok = true;
    for (char item[PLAN_LABEL_SIZE]; ok && take_item(&methods, ',', item);) {
        bool all = !strcmp(item, "all");
        for (size_t i = 0; all && ok && faced_method_name(i); i++)
            ok = add_method(plan, faced_method_name(i), dims, shape, error);
        if (!all)
            ok = add_method(plan, item, dims, shape, error);
    }
    return ok;
}
