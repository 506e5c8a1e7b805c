// The outcome of `faced eval` as one HTML page with plots. Safe on any thread.
#pragma once

#include "server/cli/eval/results.h"

// The page has no scripts and fetches nothing, so it can be mailed or archived as it is.
void report_write(const Evaluation *evaluation, FILE *out);
