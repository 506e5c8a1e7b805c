// Near zero, the share of pairs under a distance d grows as a power of d. Below the last level,
// at distance u and rate p, the excess log(u / d) is therefore exponential, and its mean is the
// spread s (Hill 1975). Averaging over what m observations leave unknown of s gives
//
//     log(u / d) = s m ((p / rate)^(1 / m) - 1),
//
// which tends to s log(p / rate), and is stricter the less evidence there is.
#include "core/decide/tail.h"

#include <math.h>

double faced_tail_distance(const FacedTail *tail, double rate) {
    if (tail->levels < 1 || !(rate > 0))
        return 0;
    double level = fmax(-log2(rate) - 1, 0);
    int last = tail->levels - 1;
    if (level < last) {
        int above = (int)level;
        double between = level - above;
        return tail->distances[above] * (1 - between) + tail->distances[above + 1] * between;
    }
    double beyond = (level - last) * M_LN2;
    if (tail->evidence > 0)
        beyond = tail->evidence * expm1(beyond / tail->evidence);
    return tail->distances[last] * exp(-tail->spread * beyond);
}
