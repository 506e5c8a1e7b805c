#include "server/cli/eval/results.h"

#include "server/http/json.h"

#include <math.h>
#include <string.h>

const Cells results_headings = {RESULTS_COLUMNS,
                                {"Method", "Features", "Rank 1", "SD", "Known named",
                                 "Strangers named", "Train ms", "Probe us"}};

// The figures of a row, as JSON and CSV name them. From the third on they are the table's too.
static const char *const FIGURES[RESULTS_COLUMNS] = {
    "rows",        "columns",         "accuracy",      "deviation",
    "known_named", "strangers_named", "train_seconds", "probe_seconds"};
static const double TABLE_SCALES[RESULTS_COLUMNS] = {1, 1, 100, 100, 100, 100, 1e3, 1e6};

// NaN where there is none.
static double figure(const FacedResult *r, size_t index) {
    const double figures[RESULTS_COLUMNS] = {
        r->output.rows, r->output.columns,  r->accuracy,      r->deviation,
        r->known_named, r->strangers_named, r->train_seconds, r->probe_seconds};
    return r->failed ? NAN : figures[index];
}

Cells results_cells(const Plan *plan, size_t row) {
    const FacedResult *result = &plan->results[row];
    Cells cells = {result->failed ? 2 : RESULTS_COLUMNS, {"", "-", "-", "-", "-", "-", "-", "-"}};
    const size_t size = sizeof *cells.text;
    if (result->options.method[0] || result->failed)
        snprintf(cells.text[0], size, "%s", plan->labels[plan->series[row]]);
    else
        snprintf(cells.text[0], size, "default (%s)",
                 *result->method ? result->method : "untrained");
    const int *dims = result->options.dims;
    FacedShape shape = result->failed ? (FacedShape){dims[0], dims[1]} : result->output;
    if (shape.columns > 1)
        snprintf(cells.text[1], size, "%dx%d", shape.rows, shape.columns);
    else if (shape.rows)
        snprintf(cells.text[1], size, "%d", shape.rows);
    for (int i = 2; i < cells.count; i++)
        if (!isnan(figure(result, i)))
            snprintf(cells.text[i], size, "%.1f%s", TABLE_SCALES[i] * figure(result, i),
                     TABLE_SCALES[i] == 100 ? "%" : "");
    return cells;
}

size_t results_best_row(const Plan *plan, size_t series) {
    size_t best = plan->rows;
    for (size_t row = 0; row < plan->rows; row++)
        if (!plan->results[row].failed && (series == ANY_SERIES || series == plan->series[row]) &&
            (best == plan->rows || plan->results[row].accuracy > plan->results[best].accuracy))
            best = row;
    return best;
}

void results_write_summary(const Evaluation *evaluation, FILE *out) {
    const FacedRecipe *recipe = &evaluation->recipe;
    const FacedProtocol *protocol = &evaluation->protocol;
    const Dataset *faces = &evaluation->dataset;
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

static void write_line(const Cells *cells, const int *widths, const char *note, FILE *out) {
    for (int i = 0; i < cells->count; i++)
        fprintf(out, i ? "  %*s" : "%-*s", widths[i], cells->text[i]);
    fprintf(out, "%s%s\n", *note ? "  " : "", note);
}

void results_write_table(const Evaluation *evaluation, FILE *out) {
    const Plan *plan = &evaluation->plan;
    int widths[RESULTS_COLUMNS] = {0};
    for (size_t row = 0; row <= plan->rows; row++) {
        Cells cells = row < plan->rows ? results_cells(plan, row) : results_headings;
        for (int i = 0; i < cells.count; i++)
            widths[i] = FACED_MAX(widths[i], (int)strlen(cells.text[i]));
    }
    results_write_summary(evaluation, out);
    fputc('\n', out);
    write_line(&results_headings, widths, "", out);
    for (size_t row = 0; row < plan->rows; row++) {
        const FacedResult *result = &plan->results[row];
        Cells cells = results_cells(plan, row);
        write_line(&cells, widths, result->failed ? result->error.message : "", out);
    }
}

static void add_result(const char *label, const FacedResult *result, Json *json) {
    json_object(json, NULL);
    json_text(json, "method", label);
    json_array(json, "dims");
    for (int side = 0; side < 2 && result->options.dims[side]; side++)
        json_integer(json, NULL, result->options.dims[side]);
    json_end(json);
    for (size_t i = 0; i < RESULTS_COLUMNS; i++)
        json_number(json, FIGURES[i], figure(result, i));
    json_array(json, "trade_off");
    for (size_t i = 0; !result->failed && result->strangers && i < FACED_TRADE_OFF_POINTS; i++) {
        json_object(json, NULL);
        json_number(json, "strangers_named", faced_trade_off_rate(i));
        json_number(json, "known_named", result->trade_off[i]);
        json_end(json);
    }
    json_end(json);
    if (result->failed)
        json_error(json, "error", &result->error);
    json_end(json);
}

bool results_write_json(const Evaluation *evaluation, FILE *out, FacedError *error) {
    const FacedRecipe *recipe = &evaluation->recipe;
    const FacedProtocol *protocol = &evaluation->protocol;
    const Plan *plan = &evaluation->plan;
    Json json = {0};
    json_object(&json, NULL);
    json_text(&json, "folder", evaluation->folder);
    json_integer(&json, "faces", (int64_t)evaluation->dataset.stack.count);
    json_integer(&json, "people", (int64_t)evaluation->dataset.stack.people);
    json_integer(&json, "skipped", (int64_t)evaluation->dataset.skipped);
    json_integer(&json, "repeated", (int64_t)evaluation->dataset.repeated);
    json_text(&json, "input", faced_input_names[recipe->input]);
    json_text(&json, "descriptor", faced_descriptor_names[recipe->descriptor]);
    json_array(&json, "size");
    json_integer(&json, NULL, recipe->size.rows);
    json_integer(&json, NULL, recipe->size.columns);
    json_end(&json);
    json_text(&json, "normalize", faced_normalize_names[recipe->normalize]);
    json_text(&json, "metric", faced_metric_names[recipe->metric]);
    json_integer(&json, protocol->enrolled ? "enroll" : "folds",
                 protocol->enrolled ? protocol->enrolled : protocol->folds);
    json_integer(&json, "repeats", protocol->repeats);
    json_integer(&json, "seed", (int64_t)protocol->seed);
    json_number(&json, "strangers", protocol->strangers);
    json_number(&json, "false_match_rate", protocol->false_match_rate);
    json_array(&json, "results");
    for (size_t row = 0; row < plan->rows; row++)
        add_result(plan->labels[plan->series[row]], &plan->results[row], &json);
    FacedBuffer text = {0};
    bool ok = json_finish(&json, &text, error);
    if (ok)
        fprintf(out, "%.*s\n", (int)text.size, (const char *)text.data);
    faced_buffer_free(&text);
    return ok;
}

// An apostrophe keeps a spreadsheet from running the text as a formula.
static void write_csv_text(const char *text, FILE *out) {
    fputs(*text && strchr("=+-@\t\r\n ", *text) ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

void results_write_csv(const Evaluation *evaluation, FILE *out) {
    const Plan *plan = &evaluation->plan;
    fputs("folder,method,", out);
    for (size_t i = 0; i < RESULTS_COLUMNS; i++)
        fprintf(out, "%s,", FIGURES[i]);
    fputs("error\n", out);
    for (size_t row = 0; row < plan->rows; row++) {
        const FacedResult *result = &plan->results[row];
        write_csv_text(evaluation->folder, out);
        fputc(',', out);
        write_csv_text(plan->labels[plan->series[row]], out);
        for (size_t i = 0; i < RESULTS_COLUMNS; i++) {
            fputc(',', out);
            if (!isnan(figure(result, i)))
                fprintf(out, "%g", figure(result, i));
        }
        fputc(',', out);
        write_csv_text(result->failed ? result->error.message : "", out);
        fputc('\n', out);
    }
}
