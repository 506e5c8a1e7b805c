// The face that resembles most others leads, and those whom it resembles are its group. A face
// belongs if it resembles half of that group, so one odd photo of the leader excludes no one.
#include "core/decide/majority.h"

#include "core/base/common.h"

#include <stdlib.h>

// Keeps the work linear in a person's faces.
enum { MAX_VOTERS = 64 };

// A bit for each voter that the face resembles.
static uint64_t supporters(const double *evidence, size_t voters, size_t face) {
    uint64_t bits = 0;
    for (size_t voter = 0; voter < voters; voter++)
        bits |= (uint64_t)(evidence[face * voters + voter] > 0) << voter;
    return bits;
}

static void vote(const double *evidence, size_t count, size_t voters, bool *belongs) {
    uint64_t group = 0;
    for (size_t face = 0; face < count; face++) {
        const uint64_t own = supporters(evidence, voters, face);
        if (__builtin_popcountll(own) > __builtin_popcountll(group))
            group = own;
    }
    const int size = __builtin_popcountll(group);
    bool tied = false;
    for (size_t face = 0; face < count; face++) {
        const uint64_t own = supporters(evidence, voters, face);
        belongs[face] = 2 * __builtin_popcountll(own & group) >= size;
        tied |= !belongs[face] && __builtin_popcountll(own) >= size;
    }
    for (size_t face = 0; tied && face < count; face++)
        belongs[face] = false;
}

bool faced_majority(const FacedRule *rule, const float *features, size_t count, bool *belongs,
                    FacedError *error) {
    const size_t voters = FACED_MIN(count, MAX_VOTERS);
    double *evidence = malloc((count * voters + 1) * sizeof *evidence);
    const bool ok = evidence ? faced_compare_all(rule, features, count, voters, evidence, error)
                             : faced_out_of_memory(error);
    if (ok)
        vote(evidence, count, voters, belongs);
    free(evidence);
    return ok;
}
