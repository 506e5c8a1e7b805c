// The table of subspace methods, and the checks of the options that each takes.
#include "core/subspace/methods.h"

#include "core/subspace/lica.h"

#include <stdio.h>
#include <string.h>

FacedTrainer faced_train_pca, faced_train_lda, faced_train_2dpca, faced_train_2dlda,
    faced_train_glram, faced_train_glram_noniterative, faced_train_2dlda_iterative,
    faced_train_2dlda_selective, faced_train_2dlda_parallel, faced_train_ica, faced_train_lica;

// The API, `faced eval` and the unit tests take their methods from here. methods.h has the columns.
static const FacedMethod methods[] = {
    {"pca", faced_train_pca, FACED_KEEPS_AXES, FACED_NESTS, FACED_MAX_ORDER},
    {"lda", faced_train_lda, FACED_KEEPS_AXES,
     FACED_DISCRIMINANT | FACED_REDUCES_FIRST | FACED_NESTS, FACED_MAX_ORDER},
    {"2dpca", faced_train_2dpca, FACED_KEEPS_COLUMNS, FACED_NESTS, FACED_MAX_ORDER},
    {"2dlda", faced_train_2dlda, FACED_KEEPS_COLUMNS, FACED_DISCRIMINANT | FACED_NESTS,
     FACED_MAX_ORDER},
    {"glram", faced_train_glram, FACED_KEEPS_BOTH, FACED_ITERATES, FACED_MAX_ORDER},
    {"glram-noniterative", faced_train_glram_noniterative, FACED_KEEPS_BOTH, 0, FACED_MAX_ORDER},
    {"2dlda-iterative", faced_train_2dlda_iterative, FACED_KEEPS_BOTH,
     FACED_DISCRIMINANT | FACED_ITERATES, FACED_MAX_ORDER},
    {"2dlda-selective", faced_train_2dlda_selective, FACED_KEEPS_BOTH, FACED_DISCRIMINANT,
     FACED_MAX_ORDER},
    {"2dlda-parallel", faced_train_2dlda_parallel, FACED_KEEPS_BOTH,
     FACED_DISCRIMINANT | FACED_NESTS, FACED_MAX_ORDER},
    {"ica", faced_train_ica, FACED_KEEPS_AXES, FACED_ITERATES, FACED_MAX_COMPONENTS},
    {"lica", faced_train_lica, FACED_KEEPS_AXES, FACED_UNMIXES, FACED_MAX_ENDMEMBERS},
};

enum { MAX_ITERATIONS = 1000, MAX_WHITENED = 2048, MAX_RIDGE = 1000000, MAX_ALPHA = 1000 };
// The papers' choice for faces. A thin matrix keeps as many features, from its long side.
enum { DEFAULT_ROWS = 12, DEFAULT_COLUMNS = 8, DEFAULT_FEATURES = DEFAULT_ROWS * DEFAULT_COLUMNS };

#define refuse(...) faced_fail(error, FACED_INVALID, "invalid_options", __VA_ARGS__)

const char *const faced_unmixing_names[] = {"pinv", "fcls", NULL};

FacedTrainOptions faced_train_options(void) {
    return (FacedTrainOptions){.ridge = 0.001, .seed = 1};
}

const char *faced_method_name(size_t index) {
    return index < FACED_COUNT(methods) ? methods[index].name : NULL;
}

const FacedMethod *faced_method_find(const char *name) {
    for (size_t i = 0; i < FACED_COUNT(methods); i++)
        if (!strcmp(methods[i].name, name))
            return &methods[i];
    return NULL;
}

static int default_side(int length, int usual, int other_side) {
    return FACED_MIN(length, FACED_MAX(usual, DEFAULT_FEATURES / other_side));
}

FacedShape faced_method_output(const FacedMethod *method, const int dims[2], FacedShape input) {
    int columns = default_side(input.columns, DEFAULT_COLUMNS, input.rows);
    if (method->keeps == FACED_KEEPS_AXES)
        return (FacedShape){dims[0], 1};
    if (method->keeps == FACED_KEEPS_COLUMNS)
        return (FacedShape){input.rows, dims[0] ? dims[0] : columns};
    return dims[0] ? (FacedShape){dims[0], dims[1]}
                   : (FacedShape){default_side(input.rows, DEFAULT_ROWS, input.columns), columns};
}

static bool check_settings(const FacedMethod *method, const FacedTrainOptions *o,
                           FacedError *error) {
    const struct {
        const char *name;
        unsigned trait; // of the methods that take it
        double value, unset, most;
    } settings[] = {
        {"ridge", FACED_DISCRIMINANT, o->ridge, faced_train_options().ridge, MAX_RIDGE},
        {"iterations", FACED_ITERATES, o->iterations, 0, MAX_ITERATIONS},
        {"pca_dims", FACED_REDUCES_FIRST, o->pca_dims, 0, FACED_MAX_ORDER},
        {"alpha", FACED_UNMIXES, o->alpha, 0, MAX_ALPHA},
        {"pca", FACED_UNMIXES, o->pca, 0, 1},
        {"unmixing", FACED_UNMIXES, o->unmixing, 0, FACED_UNMIXING_FCLS},
    };
    for (size_t i = 0; i < FACED_COUNT(settings); i++) {
        double value = settings[i].value;
        if (value != 0 && value != settings[i].unset && !(method->traits & settings[i].trait))
            return refuse("`%s` does not take `%s`. Leave it out.", method->name, settings[i].name);
        if (!(value >= 0 && value <= settings[i].most))
            return refuse("`%s` must be from 0 to %.0f, not %g.", settings[i].name,
                          settings[i].most, value);
    }
    if (o->alpha > 0 && o->dims[0])
        return refuse("`alpha` decides the number of dimensions. Give it or `dims`, not both.");
    if (o->whiten && o->unmixing == FACED_UNMIXING_FCLS)
        return refuse("`whiten` cannot follow `fcls` unmixing. Leave one of them out.");
    return true;
}

static bool check_dims(const FacedMethod *method, const FacedTrainOptions *options,
                       FacedShape shape, FacedError *error) {
    const int *dims = options->dims;
    bool pair = method->keeps == FACED_KEEPS_BOTH;
    if (dims[0] < 0 || dims[1] < 0 || (pair ? !dims[0] != !dims[1] : dims[1] != 0))
        return refuse("`%s` takes %s as `dims`.", method->name,
                      pair ? "two positive numbers, rows and columns," : "one positive number");
    FacedShape output = faced_method_output(method, dims, shape);
    if (method->keeps == FACED_KEEPS_AXES) {
        // Endmembers are the corners of a simplex, which has one more than it has dimensions.
        size_t size = faced_shape_size(shape) + !!(method->traits & FACED_UNMIXES);
        int most = (int)FACED_MIN(size, (size_t)method->max_dims);
        int asked = FACED_MAX(dims[0], options->pca_dims);
        if (asked > most)
            return refuse("`%s` keeps at most %d dimensions of a %d x %d matrix, not %d.",
                          method->name, most, shape.rows, shape.columns, asked);
        if (options->pca_dims && dims[0] > options->pca_dims)
            return refuse("`dims` (%d) cannot exceed `pca_dims` (%d).", dims[0], options->pca_dims);
    } else if (output.rows > shape.rows || output.columns > shape.columns) {
        return refuse("`dims` asks for %d x %d features, more than a %d x %d matrix has. Ask for "
                      "fewer.",
                      output.rows, output.columns, shape.rows, shape.columns);
    } else if (FACED_MAX(shape.columns, pair ? shape.rows : 0) > method->max_dims) {
        return refuse("`%s` works on sides of up to %d values, and a %d x %d matrix has a longer "
                      "one. Use `pca` or `lda`.",
                      method->name, method->max_dims, shape.rows, shape.columns);
    }
    if (options->whiten && faced_shape_size(output) > MAX_WHITENED)
        return refuse("`whiten` works on up to %d features, and these are %d x %d. Lower `dims` or "
                      "leave `whiten` out.",
                      MAX_WHITENED, output.rows, output.columns);
    return true;
}

bool faced_train_options_check(const FacedTrainOptions *options, FacedShape shape,
                               FacedError *error) {
    const FacedMethod *method = faced_method_find(options->method);
    if (method)
        return check_settings(method, options, error) && check_dims(method, options, shape, error);
    char names[sizeof error->message];
    int length = 0;
    for (size_t i = 0; i < FACED_COUNT(methods) && length < (int)sizeof names; i++)
        length +=
            snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "", methods[i].name);
    return faced_fail(error, FACED_INVALID, "unknown_method",
                      "There is no method \"%s\". Choose one of: %s.", options->method, names);
}
