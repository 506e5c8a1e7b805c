// The outcome of `faced eval`, as a table for people or as JSON or CSV. Safe on any thread.
#pragma once

#include "server/cli/eval/dataset.h"
#include "server/cli/eval/plan.h"

#include <stdio.h>

typedef struct {
    const char *folder;
    FacedRecipe recipe;
    FacedProtocol protocol;
    Dataset dataset;
    Plan plan; // with its results filled in
} Evaluation;

// Two lines that say what was measured, and how. They hold none of the user's text.
void results_write_summary(const Evaluation *evaluation, FILE *out);
void results_write_table(const Evaluation *evaluation, FILE *out);
bool results_write_json(const Evaluation *evaluation, FILE *out, FacedError *error);
void results_write_csv(const Evaluation *evaluation, FILE *out);

// A line of the table. A failed row has only its first two cells, the method and the features.
enum { RESULTS_COLUMNS = 8 };
typedef struct {
    int count;
    char text[RESULTS_COLUMNS][128];
} Cells;
extern const Cells results_headings;
Cells results_cells(const Plan *plan, size_t row);

// The most accurate row of a series, or of all. It is plan->rows if all of those failed.
#define ANY_SERIES SIZE_MAX
size_t results_best_row(const Plan *plan, size_t series);
