// The faces of two people give many distances, which rise and fall together, so evidence is
// counted in pairs of people. The tail is read off the data for as long as enough of those lie
// under it, and Hill's estimator gives the spread below that.
#include "core/decide/strangers.h"

#include <math.h>
#include <stdlib.h>

// A level needs as many pairs of people under it as there are people, up to this many.
enum { ENOUGH_PAIRS = 16 };
// Comparisons with a distance, for each without one.
enum { MIN_APART = 4 };
// How many pairs of people the usual spread counts for.
static const double USUAL_EVIDENCE = 12;
// Keeps the threshold clear of distances that are all the same.
static const double MIN_SPREAD = 0.01;
// Above this rate, distances say more about light and pose than about the tail.
static const double LOW_RATE = 0.0625;

// The least squared distance between each two people, in rows of `people`; infinite if none.
typedef struct {
    size_t people;
    float *squared;
} Closest;

static void find_closest(const FacedSurvey *survey, Closest closest) {
    for (size_t i = 0; i < closest.people * closest.people; i++)
        closest.squared[i] = INFINITY;
    for (size_t i = 0; i < survey->count; i++) {
        FacedComparison pair = survey->comparisons[i];
        float *there = closest.squared + pair.first * closest.people + pair.second;
        float least = FACED_MIN(*there, pair.squared);
        *there = closest.squared[pair.second * closest.people + pair.first] = least;
    }
}

FACED_VECTORISED static size_t pairs_within(Closest closest, float squared) {
    uint32_t count = 0;
    for (size_t i = 0; i < closest.people * closest.people; i++)
        count += closest.squared[i] <= squared;
    return count / 2;
}

// A person's three nearest others.
typedef struct {
    float squared[3];
    size_t nearest;
} Neighbours;

static Neighbours neighbours_of(Closest closest, size_t person) {
    Neighbours found = {{INFINITY, INFINITY, INFINITY}, person};
    for (size_t other = 0; other < closest.people; other++) {
        float squared = closest.squared[person * closest.people + other];
        int place = 3;
        for (; place > 0 && squared < found.squared[place - 1]; place--)
            if (place < 3)
                found.squared[place] = found.squared[place - 1];
        if (place < 3)
            found.squared[place] = squared;
        if (place == 0)
            found.nearest = other;
    }
    return found;
}

// The ratio of a nearest to a second-nearest squared distance that chance gives in about one
// survey in twenty. The logarithm of that ratio is exponential, with twice the mean of the next
// one (Facco et al. 2017), which a person's second name does not disturb.
static double telling_ratio(const Neighbours *neighbours, size_t people) {
    double sum = 0.17, count = 1; // a wide guess, for when nobody has three neighbours
    for (size_t i = 0; i < people; i++)
        if (isfinite(neighbours[i].squared[2])) {
            sum += log((double)neighbours[i].squared[2] / neighbours[i].squared[1]);
            count++;
        }
    return fmin(pow(10.0 * (double)people, -2 * sum / count), 0.64);
}

// Two names that are far nearer to each other than either is to anyone else are one person, and
// would pass for strangers who match.
static void drop_second_names(FacedSurvey *survey, Closest closest, Neighbours *neighbours) {
    for (size_t i = 0; i < closest.people; i++)
        neighbours[i] = neighbours_of(closest, i);
    double ratio = telling_ratio(neighbours, closest.people);
    for (size_t i = 0; i < closest.people; i++) {
        size_t twin = neighbours[i].nearest;
        float others = fminf(neighbours[i].squared[1], neighbours[twin].squared[1]);
        if (isfinite(others) && neighbours[i].squared[0] < ratio * others)
            closest.squared[i * closest.people + twin] = INFINITY;
    }
    size_t kept = 0;
    for (size_t i = 0; i < survey->count; i++) {
        FacedComparison pair = survey->comparisons[i];
        survey->comparisons[kept] = pair;
        kept += isfinite(closest.squared[pair.first * closest.people + pair.second]) != 0;
    }
    survey->count = kept;
}

// Hoare's selection: moves the `rank` nearest comparisons to the front, and returns the squared
// distance of the last of them.
static float select_nearest(FacedComparison *all, size_t count, size_t rank) {
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, target = (ptrdiff_t)rank - 1;
    while (low < high) {
        float pivot = all[target].squared;
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (all[left].squared < pivot)
                left++;
            while (pivot < all[right].squared)
                right--;
            if (left <= right) {
                FacedComparison swapped = all[left];
                all[left++] = all[right];
                all[right--] = swapped;
            }
        }
        low = right < target ? left : low;
        high = target < left ? right : high;
    }
    return all[target].squared;
}

// Of n distances, the one of rank k has k / (n + 1) of all others under it on average.
static size_t rank_at(size_t count, double rate) {
    return FACED_MAX((size_t)((double)(count + 1) * rate), 1);
}

// Returns how many comparisons lie at or under the last level, all of them at the front.
static size_t read_levels(FacedSurvey *survey, Closest closest, FacedTail *tail) {
    size_t under = survey->count, enough = FACED_MIN(closest.people, ENOUGH_PAIRS);
    while (tail->levels < FACED_TAIL_LEVELS) {
        size_t rank = rank_at(survey->count, ldexp(0.5, -tail->levels));
        float squared = select_nearest(survey->comparisons, under, rank);
        size_t pairs = FACED_MIN(pairs_within(closest, squared), rank);
        if (tail->levels && pairs < enough)
            break;
        tail->distances[tail->levels++] = sqrtf(squared);
        tail->evidence = (float)pairs;
        under = rank;
    }
    return under;
}

static void fit_spread(const FacedComparison *nearest, size_t count, double usual,
                       FacedTail *tail) {
    double excess = 0, last = tail->distances[tail->levels - 1];
    for (size_t i = 0; i < count; i++)
        excess += log(last * last / nearest[i].squared) / 2;
    double observed = fmax(excess / (double)FACED_MAX(count - 1, 1), MIN_SPREAD);
    double weight = usual > 0 ? USUAL_EVIDENCE : 0;
    tail->spread =
        (float)((observed * tail->evidence + usual * weight) / (tail->evidence + weight));
    tail->evidence += (float)weight;
}

// `met` has a cleared flag for each probe and person.
static float find_overlap(const FacedSurvey *survey, size_t count, bool *met) {
    size_t meetings = 0;
    for (size_t i = 0; i < count; i++) {
        FacedComparison pair = survey->comparisons[i];
        bool *flag = met + pair.probe * survey->people_count + pair.second;
        meetings += !*flag;
        *flag = true;
    }
    return (float)count / (float)meetings;
}

static void fit(FacedSurvey *survey, Closest closest, double usual_spread, bool *met,
                FacedStrangers *strangers) {
    size_t under = read_levels(survey, closest, &strangers->tail);
    fit_spread(survey->comparisons, under, usual_spread, &strangers->tail);
    size_t rank = FACED_MIN(under, rank_at(survey->count, LOW_RATE));
    strangers->low_distance = sqrtf(select_nearest(survey->comparisons, under, rank));
    strangers->low_rate = (float)rank / (float)(survey->count + 1);
    strangers->overlap = find_overlap(survey, rank, met);
    strangers->people = (uint32_t)closest.people;
    strangers->comparisons = (uint32_t)survey->count;
}

bool faced_strangers_fit(FacedSurvey *survey, double usual_spread, FacedStrangers *strangers,
                         FacedError *error) {
    *strangers = (FacedStrangers){0};
    size_t people = survey->people_count;
    // Features that often coincide for different people cannot tell a stranger at any threshold.
    if (survey->count <= survey->coincident * MIN_APART)
        return true;
    Closest closest = {people, malloc(people * people * sizeof(float))};
    Neighbours *neighbours = malloc(people * sizeof *neighbours);
    bool *met = calloc(survey->probes * people, sizeof *met);
    bool ok = (closest.squared && neighbours && met) || faced_out_of_memory(error);
    if (ok) {
        find_closest(survey, closest);
        drop_second_names(survey, closest, neighbours);
        fit(survey, closest, usual_spread, met, strangers);
    }
    free(closest.squared);
    free(neighbours);
    free(met);
    return ok;
}

double faced_strangers_against(const FacedStrangers *strangers, const FacedTail *expected) {
    double distance = faced_tail_distance(expected, strangers->low_rate);
    return distance > 0 ? strangers->low_distance / distance : INFINITY;
}
