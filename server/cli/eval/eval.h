// The parts of `faced eval`, which cross-validates methods on a folder of labelled images.
#pragma once

#include "core/eval/evaluate.h"

#include <stdio.h>

enum { EVAL_MAX_ROWS = 512, EVAL_LABEL_SIZE = 96, EVAL_CELL_SIZE = 128 };

typedef enum { EVAL_TABLE, EVAL_JSON, EVAL_CSV } EvalFormat;

// The images of a folder, described. Owns everything; all zeros is empty.
typedef struct {
    FacedStack stack;
    FacedBuffer matrices, labels; // the arrays of `stack`
    FacedBuffer people, files;    // char *: each person's name, and each face's path in the folder
    size_t skipped, repeated;
} EvalFaces;

typedef struct {
    const char *folder, *report, *models, *network;
    EvalFormat format;
    bool keep_repeats;
    FacedRecipe recipe;
    FacedProtocol protocol;
    EvalFaces faces;
    // One row for each method and dims.
    size_t rows;
    char labels[EVAL_MAX_ROWS][EVAL_LABEL_SIZE];
    FacedResult results[EVAL_MAX_ROWS];
} Eval;

// eval_plan.c: makes the rows from the values of --methods and --dims.
bool eval_plan(Eval *eval, const char *methods, const char *dims, FacedError *error);
// Reads "12" as {12, 0} and "12x8" as {12, 8}.
bool eval_parse_dims(const char *text, int dims[2]);

// eval_faces.c: reads the folder, and warns on stderr of each file that it skips.
bool eval_read_faces(Eval *eval, const FacedProgress *progress, FacedError *error);
void eval_faces_free(EvalFaces *faces);

static inline const char *eval_name(const FacedBuffer *names, size_t index) {
    return ((char *const *)(const void *)names->data)[index];
}

// eval_table.c: the results as people read them, for the terminal and the report.
typedef enum {
    EVAL_METHOD,
    EVAL_FEATURES,
    EVAL_ACCURACY,
    EVAL_DEVIATION,
    EVAL_KNOWN,
    EVAL_STRANGERS,
    EVAL_TRAIN,
    EVAL_PROBE,
    EVAL_COLUMNS
} EvalColumn;
extern const char *const eval_headings[EVAL_COLUMNS];
// Writes a cell and returns it. A failed row has only its first two.
const char *eval_cell(const Eval *eval, size_t row, EvalColumn column, char cell[EVAL_CELL_SIZE]);
// Two lines that say what was measured, and how. They hold none of the user's text.
void eval_write_summary(const Eval *eval, FILE *out);
void eval_write_table(const Eval *eval, FILE *out);
// The most accurate row with this label, or with any for NULL. `rows` if all of those failed.
size_t eval_best_row(const Eval *eval, const char *label);

// eval_export.c: the results for programs.
bool eval_write_json(const Eval *eval, FILE *out, FacedError *error);
void eval_write_csv(const Eval *eval, FILE *out);

// eval_report.c and eval_plots.c: one self-contained HTML page.
void eval_write_report(const Eval *eval, FILE *out);
void eval_write_plots(const Eval *eval, FILE *out);
void eval_write_html_text(const char *text, FILE *out);
