// A visit's liveness is the mean log-odds of its recent frames, so one unlucky frame does not turn
// a person away, and one lucky frame does not let a print in. But a print of a person has that
// person's face, so only liveness itself can show that one has taken the other's place. Frames that
// contradict the mean add up (Page 1954). Past one limit they stay out of it, and get the lower of
// the two values. Past another, they are a new visit.
#include "core/visit/life.h"

#include "core/base/common.h"

#include <math.h>

// A mean of fewer frames is too weak to keep any out. One of more forgets the oldest.
enum { FIRM_FRAMES = 3, RECENT_FRAMES = 10 };
// In log-odds. It takes three frames to make a new visit, however clear they are.
static const double SUSPECT = 1, REFUTED = 7, MOST_PER_FRAME = 3;

static double log_odds(double chance) {
    const double bounded = fmin(fmax(chance, 1e-6), 1 - 1e-6);
    return log(bounded / (1 - bounded));
}

static double doubt_after(const FacedLife *life, float liveness, float threshold) {
    const double line = log_odds(threshold);
    const double against = (life->mean >= line ? 1 : -1) * (line - log_odds(liveness));
    return life->frames && against > 0 ? life->doubt + fmin(against, MOST_PER_FRAME) : 0;
}

bool faced_life_refutes(const FacedLife *life, float liveness, float threshold) {
    return !isnan(liveness) && doubt_after(life, liveness, threshold) > REFUTED;
}

float faced_life_value(const FacedLife *life) {
    return life->frames ? (float)(1 / (1 + exp(-life->mean))) : NAN;
}

bool faced_life_is_firm(const FacedLife *life) {
    return life->frames >= FIRM_FRAMES && life->doubt == 0;
}

float faced_life_add(FacedLife *life, float liveness, float threshold, bool in_view) {
    if (isnan(liveness))
        return NAN;
    life->doubt = doubt_after(life, liveness, threshold);
    const bool suspect = life->doubt > (in_view ? SUSPECT : 0);
    if (!suspect || life->frames < FIRM_FRAMES) {
        life->frames = FACED_MIN(life->frames + 1, RECENT_FRAMES);
        life->mean += (log_odds(liveness) - life->mean) / life->frames;
    }
    const float pooled = faced_life_value(life);
    return suspect ? fminf(pooled, liveness) : pooled;
}
