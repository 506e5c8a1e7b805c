// What `faced eval` compares: one row for each method and dims. One thread only.
#pragma once

#include "core/eval/evaluate.h"

enum { PLAN_MAX_ROWS = 512, PLAN_LABEL_SIZE = 96 };

// All zeros is empty. The rows of one method with the same options, but for dims, form a series.
typedef struct {
    size_t rows, series_count;
    FacedResult results[PLAN_MAX_ROWS];          // with the options set, for faced_evaluate()
    size_t series[PLAN_MAX_ROWS];                // of each row
    char labels[PLAN_MAX_ROWS][PLAN_LABEL_SIZE]; // of each series: the method as given, less dims
} Plan;

// `methods` is a list of METHOD[:OPTION[=VALUE]]..., and `dims` a list of M, L1xL2 or auto.
bool plan_make(Plan *plan, const char *methods, const char *dims, FacedShape shape,
               FacedError *error);
