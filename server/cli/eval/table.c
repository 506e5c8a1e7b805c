#include "server/cli/eval/eval.h"

#include <math.h>
#include <string.h>

const char *const eval_headings[EVAL_COLUMNS] = {
    "Method", "Features", "Rank 1", "SD", "Known named", "Strangers named", "Train ms", "Probe us"};

static void write_method(const Eval *eval, size_t row, char *cell) {
    const FacedResult *result = &eval->results[row];
    if (result->options.method[0] || result->failed)
        snprintf(cell, EVAL_CELL_SIZE, "%s", eval->labels[row]);
    else
        snprintf(cell, EVAL_CELL_SIZE, "default (%s)",
                 *result->method ? result->method : "untrained");
}

static void write_features(const FacedResult *result, char *cell) {
    const int *dims = result->options.dims;
    FacedShape shape = result->failed ? (FacedShape){dims[0], dims[1]} : result->output;
    if (shape.columns > 1)
        snprintf(cell, EVAL_CELL_SIZE, "%dx%d", shape.rows, shape.columns);
    else if (shape.rows)
        snprintf(cell, EVAL_CELL_SIZE, "%d", shape.rows);
}

const char *eval_cell(const Eval *eval, size_t row, EvalColumn column, char cell[EVAL_CELL_SIZE]) {
    const FacedResult *result = &eval->results[row];
    const double values[EVAL_COLUMNS] = {[EVAL_ACCURACY] = 100 * result->accuracy,
                                         [EVAL_DEVIATION] = 100 * result->deviation,
                                         [EVAL_KNOWN] = 100 * result->known_named,
                                         [EVAL_STRANGERS] = 100 * result->strangers_named,
                                         [EVAL_TRAIN] = 1e3 * result->train_seconds,
                                         [EVAL_PROBE] = 1e6 * result->probe_seconds};
    snprintf(cell, EVAL_CELL_SIZE, "-");
    if (column == EVAL_METHOD)
        write_method(eval, row, cell);
    else if (column == EVAL_FEATURES)
        write_features(result, cell);
    else if (!result->failed && !isnan(values[column]))
        snprintf(cell, EVAL_CELL_SIZE, "%.1f%s", values[column], column < EVAL_TRAIN ? "%" : "");
    return cell;
}

void eval_write_summary(const Eval *eval, FILE *out) {
    const FacedRecipe *recipe = &eval->recipe;
    const FacedProtocol *protocol = &eval->protocol;
    const EvalFaces *faces = &eval->faces;
    fprintf(out, "%zu faces of %zu people", faces->stack.count, faces->stack.people);
    if (faces->skipped || faces->repeated)
        fprintf(out, " (left out: %zu unusable, %zu repeated)", faces->skipped, faces->repeated);
    fprintf(out, "; %s input, %s descriptor (%dx%d), %s metric.\n",
            faced_input_names[recipe->input], faced_descriptor_names[recipe->descriptor],
            faces->stack.shape.rows, faces->stack.shape.columns,
            faced_metric_names[recipe->metric]);
    if (protocol->enrolled)
        fprintf(out, "%d x %d enrolled per person", protocol->repeats, protocol->enrolled);
    else
        fprintf(out, "%d x %d-fold cross-validation", protocol->repeats, protocol->folds);
    fprintf(out, ", seed %d", (int)protocol->seed);
    if (protocol->strangers > 0)
        fprintf(out, "; %g%% of the people are strangers, of whom the threshold aims to name %g%%",
                100 * protocol->strangers, 100 * protocol->false_match_rate);
    fputs(".\n", out);
}

static void write_row(const Eval *eval, size_t row, const int *widths, FILE *out) {
    const FacedResult *result = &eval->results[row];
    char cell[EVAL_CELL_SIZE];
    fprintf(out, "%-*s", widths[EVAL_METHOD], eval_cell(eval, row, EVAL_METHOD, cell));
    for (int column = 1; column < (result->failed ? EVAL_ACCURACY : EVAL_COLUMNS); column++)
        fprintf(out, "  %*s", widths[column], eval_cell(eval, row, column, cell));
    fprintf(out, "%s%s\n", result->failed ? "  " : "", result->failed ? result->error.message : "");
}

void eval_write_table(const Eval *eval, FILE *out) {
    eval_write_summary(eval, out);
    int widths[EVAL_COLUMNS];
    char cell[EVAL_CELL_SIZE];
    for (int column = 0; column < EVAL_COLUMNS; column++) {
        widths[column] = (int)strlen(eval_headings[column]);
        for (size_t row = 0; row < eval->rows; row++)
            widths[column] =
                FACED_MAX(widths[column], (int)strlen(eval_cell(eval, row, column, cell)));
        fprintf(out, column ? "  %*s" : "\n%-*s", widths[column], eval_headings[column]);
    }
    fputc('\n', out);
    for (size_t row = 0; row < eval->rows; row++)
        write_row(eval, row, widths, out);
}

size_t eval_best_row(const Eval *eval, const char *label) {
    size_t best = eval->rows;
    for (size_t row = 0; row < eval->rows; row++)
        if (!eval->results[row].failed && (!label || !strcmp(label, eval->labels[row])) &&
            (best == eval->rows || eval->results[row].accuracy > eval->results[best].accuracy))
            best = row;
    return best;
}
