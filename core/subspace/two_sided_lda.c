// Two-sided 2DLDA seeks the L and R that maximise Fisher's ratio F: the between-person scatter of
// L'XR over its within-person scatter. There is no closed form for both at once, so here are three
// ways to fit one side at a time. Unlike the papers, each adds a ridge (side.c).
#include "core/subspace/trainer.h"

enum { DEFAULT_ROUNDS = 10 };

// Ye, Janardan and Li 2004: from R = [I, 0], fit L and R in turn. On faces this does not converge,
// so it runs a fixed number of rounds.
bool faced_train_2dlda_iterative(FacedTraining *training, FacedParts *parts) {
    int rounds = training->options->iterations ? training->options->iterations : DEFAULT_ROUNDS;
    FacedFit fit = faced_fit_begin(training, FACED_FISHER, parts->sides.output);
    bool ok = faced_fit_truncate(training, &fit, FACED_COLUMNS);
    for (; ok && rounds > 0; rounds--)
        ok = faced_fit_round(training, &fit, FACED_ROWS, rounds);
    parts->sides = faced_fit_result(&fit);
    return ok;
}

// Inoue and Urahama 2006: one round from R = [I, 0] and one from L = [I, 0]; the larger F wins.
bool faced_train_2dlda_selective(FacedTraining *training, FacedParts *parts) {
    FacedFit first = faced_fit_begin(training, FACED_FISHER, parts->sides.output), second = first;
    bool ok = faced_fit_truncate(training, &first, FACED_COLUMNS) &&
              faced_fit_round(training, &first, FACED_ROWS, 2) &&
              faced_fit_truncate(training, &second, FACED_ROWS) &&
              faced_fit_round(training, &second, FACED_COLUMNS, 1);
    parts->sides = faced_fit_result(first.objective >= second.objective ? &first : &second);
    return ok;
}

// Inoue and Urahama 2006: each side from the whole matrices, scaled to a within-person scatter of
// 1. The scatters are plain sums, so features shrink as the gallery grows.
bool faced_train_2dlda_parallel(FacedTraining *training, FacedParts *parts) {
    FacedFit rows = faced_fit_begin(training, FACED_FISHER_SCALED, parts->sides.output),
             columns = rows;
    bool ok = faced_fit_side(training, &rows, FACED_ROWS, 0.4) &&
              faced_fit_side(training, &columns, FACED_COLUMNS, 0.6);
    rows.vectors[FACED_COLUMNS] = columns.vectors[FACED_COLUMNS];
    parts->sides = faced_fit_result(&rows);
    return ok;
}
