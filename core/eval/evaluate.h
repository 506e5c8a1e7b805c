// Cross-validation of methods on labelled matrices, through the steps that a collection takes.
// Safe on any thread.
#pragma once

#include "core/describe/recipe.h"
#include "core/subspace/model.h"

typedef struct {
    int folds;    // each fold in turn is probed against the rest, or
    int enrolled; // if this is not 0, so many faces of each person are enrolled and the rest probed
    int repeats;
    double strangers; // the share of people who are never enrolled; 0 measures accuracy alone
    double false_match_rate;
    uint64_t seed;
} FacedProtocol;

// The trade-off is sampled where 0.1% to 100% of strangers are named, evenly in the logarithm.
enum { FACED_TRADE_OFF_POINTS = 19 };
double faced_trade_off_rate(size_t point);

enum { FACED_BASES = 6 };

// How one face fared as a probe.
typedef struct {
    uint32_t probed, missed;
    uint32_t taken_for; // the person of its last miss
} FacedMisses;

// Rates and times are means over the splits. Those of strangers are NaN where there were none.
typedef struct {
    FacedTrainOptions options; // set by the caller; no method is a collection's own choice
    bool failed;               // on some split, for the reason in `error`
    FacedError error;
    char method[FACED_METHOD_NAME_SIZE]; // as trained; empty for the fixed projection
    FacedShape output;
    double accuracy, deviation; // rank 1, and its standard deviation between splits
    double known_named;         // probes of enrolled people that get the right name
    double strangers_named;
    double trade_off[FACED_TRADE_OFF_POINTS]; // `known_named`, had the threshold hit each rate
    size_t strangers;                         // the fewest probes of strangers in a split
    double train_seconds, probe_seconds;      // of processor time
    FacedMisses *misses;                      // one for each face
    FacedBuffer bases[FACED_BASES]; // PNG files of the first split's first patterns, or empty
} FacedResult;

// Fills in each result. A method that these faces cannot train fails its own result, not the call.
// Free the results also after a failure.
bool faced_evaluate(const FacedRecipe *recipe, const FacedStack *faces,
                    const FacedProtocol *protocol, FacedResult *results, size_t count,
                    const FacedProgress *progress, FacedError *error);
void faced_result_free(FacedResult *result);
