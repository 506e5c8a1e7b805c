// JSON and CSV carry the same figures under the same names.
#include "server/cli/eval/eval.h"
#include "server/request/json.h"

#include <math.h>
#include <string.h>

static const char *const figure_names[] = {"rows",          "columns",      "accuracy",
                                           "deviation",     "known_named",  "strangers_named",
                                           "train_seconds", "probe_seconds"};

// NaN where there is none.
static double figure(const FacedResult *r, size_t index) {
    const double figures[FACED_COUNT(figure_names)] = {
        r->output.rows, r->output.columns,  r->accuracy,      r->deviation,
        r->known_named, r->strangers_named, r->train_seconds, r->probe_seconds};
    return r->failed ? NAN : figures[index];
}

static void add_settings(const Eval *eval, Json *json) {
    const FacedRecipe *recipe = &eval->recipe;
    const FacedProtocol *protocol = &eval->protocol;
    json_text(json, "input", faced_input_names[recipe->input]);
    json_text(json, "descriptor", faced_descriptor_names[recipe->descriptor]);
    json_array(json, "size");
    json_integer(json, NULL, recipe->size.rows);
    json_integer(json, NULL, recipe->size.columns);
    json_end(json);
    json_text(json, "normalize", faced_normalize_names[recipe->normalize]);
    json_text(json, "metric", faced_metric_names[recipe->metric]);
    json_integer(json, protocol->enrolled ? "enroll" : "folds",
                 protocol->enrolled ? protocol->enrolled : protocol->folds);
    json_integer(json, "repeats", protocol->repeats);
    json_integer(json, "seed", (int64_t)protocol->seed);
    json_number(json, "strangers", protocol->strangers);
    json_number(json, "false_match_rate", protocol->false_match_rate);
}

static void add_result(const char *label, const FacedResult *result, Json *json) {
    json_object(json, NULL);
    json_text(json, "method", label);
    json_array(json, "dims");
    for (int side = 0; side < 2 && result->options.dims[side]; side++)
        json_integer(json, NULL, result->options.dims[side]);
    json_end(json);
    for (size_t i = 0; i < FACED_COUNT(figure_names); i++)
        json_number(json, figure_names[i], figure(result, i));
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

bool eval_write_json(const Eval *eval, FILE *out, FacedError *error) {
    Json json = {0};
    json_object(&json, NULL);
    json_text(&json, "folder", eval->folder);
    json_integer(&json, "faces", (int64_t)eval->faces.stack.count);
    json_integer(&json, "people", (int64_t)eval->faces.stack.people);
    json_integer(&json, "skipped", (int64_t)eval->faces.skipped);
    json_integer(&json, "repeated", (int64_t)eval->faces.repeated);
    add_settings(eval, &json);
    json_array(&json, "results");
    for (size_t row = 0; row < eval->rows; row++)
        add_result(eval->labels[row], &eval->results[row], &json);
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

void eval_write_csv(const Eval *eval, FILE *out) {
    fputs("folder,method,", out);
    for (size_t i = 0; i < FACED_COUNT(figure_names); i++)
        fprintf(out, "%s,", figure_names[i]);
    fputs("error\n", out);
    for (size_t row = 0; row < eval->rows; row++) {
        const FacedResult *result = &eval->results[row];
        write_csv_text(eval->folder, out);
        fputc(',', out);
        write_csv_text(eval->labels[row], out);
        for (size_t i = 0; i < FACED_COUNT(figure_names); i++) {
            fputc(',', out);
            if (!isnan(figure(result, i)))
                fprintf(out, "%g", figure(result, i));
        }
        fputc(',', out);
        write_csv_text(result->failed ? result->error.message : "", out);
        fputc('\n', out);
    }
}
