// Estimates the impostor distribution from a sample of distances between different people.
//
// A threshold lies far down its lower tail, often under the nearest pair of the sample. So its
// quantiles are read off the sample while there is enough under them, and extrapolated from there.
// The faces of two people give many distances that rise and fall together, so what counts as one
// observation is a pair of people, not of faces.
//
// Near zero, the share of pairs under a distance d grows as a power of d. Below the last quantile,
// at distance u and rate p, log(u / d) is therefore exponential, and its mean is the slope s (Hill
// 1975). Averaging over what m observations leave unknown of s gives the distance at a lower rate:
//
//     log(u / d) = s m ((p / rate)^(1 / m) - 1)
//
// This tends to s log(p / rate) as m grows, and is stricter the fewer the observations.
#include "core/decide/impostors.h"

#include "core/search/distance.h"

#include <assert.h>
#include <cblas.h>
#include <math.h>
#include <stdlib.h>

// Below this share of |a|^2 + |b|^2, subtracting 2 a . b has lost too many digits.
static const float IMPRECISE = 1e-5F;
// A quantile needs as many pairs of people under it as there are people, up to this many.
enum { ENOUGH_PAIRS = 16 };
// A sample needs more than this many comparisons with a distance for each one without.
enum { MIN_APART = 4 };
// How many observations the usual slope counts for.
static const double USUAL_OBSERVATIONS = 12;
// Keeps the threshold clear of distances that are all the same.
static const double MIN_SLOPE = 0.01;
// Above this rate, distances say more about light and pose than about the tail.
static const double LOW_RATE = 0.0625;

typedef struct {
    float square;    // of a face's length
    uint16_t person; // as a position in the sample's people
} Row;

static uint16_t enter_person(FacedImpostorSample *sample, int64_t person) {
    for (size_t i = sample->people_count; i-- > 0;)
        if (sample->people[i] == person)
            return (uint16_t)i;
    assert(sample->people_count < FACED_MAX_SAMPLE_PEOPLE);
    sample->people[sample->people_count] = person;
    return (uint16_t)sample->people_count++;
}

FACED_VECTORISED static void enter_faces(FacedImpostorSample *sample, const FacedFaces *faces,
                                         const float *origin, float *moved, Row *rows) {
    const size_t dimensions = faces->dimensions;
    for (size_t i = 0; i < faces->count; i++, moved += dimensions) {
        for (size_t j = 0; j < dimensions; j++)
            moved[j] = faces->features[i * dimensions + j] - origin[j];
        rows[i] = (Row){cblas_sdot((int)dimensions, moved, 1, moved, 1),
                        enter_person(sample, faces->people[i])};
    }
}

// |a - b|^2 = |a|^2 + |b|^2 - 2 a . b, so one matrix product gives all the distances. The first
// probe serves as the origin, near which that subtraction loses little.
bool faced_impostor_sample_add(FacedImpostorSample *sample, const FacedFaces *probes,
                               const FacedFaces *gallery, float scale, FacedError *error) {
    const size_t height = probes->count, width = gallery->count, dimensions = probes->dimensions;
    if (!height || !width)
        return true;
    // The gallery's rows follow the probes', unless they are the same.
    const bool same = probes == gallery;
    const size_t offset = same ? 0 : height, most = same ? height * width / 2 + 1 : height * width;
    FacedComparison *all = realloc(sample->comparisons, (sample->count + most) * sizeof *all);
    sample->comparisons = all ? all : sample->comparisons;
    float *moved = malloc((offset + width) * dimensions * sizeof *moved);
    float *products = malloc(height * width * sizeof *products);
    Row *rows = malloc((offset + width) * sizeof *rows);
    const bool ok = (all && moved && products && rows) || faced_out_of_memory(error);
    if (ok && same) {
        enter_faces(sample, probes, probes->features, moved, rows);
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, height, dimensions, 1, moved,
                    dimensions, 0, products, width);
    } else if (ok) {
        enter_faces(sample, probes, probes->features, moved, rows);
        enter_faces(sample, gallery, probes->features, moved + offset * dimensions, rows + offset);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, height, width, dimensions, 1, moved,
                    dimensions, moved + offset * dimensions, dimensions, 0, products, width);
    }
    for (size_t i = 0; ok && i < height; i++, sample->probes++)
        for (size_t j = 0; j < (same ? i : width); j++) {
            const Row a = rows[i], b = rows[offset + j];
            if (a.person == b.person)
                continue;
            float squares = a.square + b.square, squared = squares - 2 * products[i * width + j];
            if (squared <= IMPRECISE * squares) {
                float exact = faced_distance(moved + i * dimensions,
                                             moved + (offset + j) * dimensions, dimensions);
                squared = exact * exact;
            }
            squared = squared * scale * scale;
            if (isnormal(squared))
                all[sample->count++] =
                    (FacedComparison){squared, a.person, b.person, (uint32_t)sample->probes};
            else
                sample->coincident++;
        }
    free(moved);
    free(products);
    free(rows);
    return ok;
}

// A person's three nearest others.
typedef struct {
    float squared[3];
    size_t nearest;
} Neighbours;

static Neighbours neighbours_of(const float *closest, size_t people, size_t person) {
    Neighbours found = {{INFINITY, INFINITY, INFINITY}, person};
    for (size_t other = 0; other < people; other++) {
        float squared = closest[person * people + other];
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

// One person under two names would pass for impostors who match. So two names are taken for one
// person if they are nearer to each other, against their next neighbours, than chance gives in
// about one sample in twenty. The logarithm of that ratio of distances is exponential, with twice
// the mean of the third neighbour's to the second's (Facco et al. 2017), which stays undisturbed.
static void drop_second_names(FacedImpostorSample *sample, float *closest, Neighbours *neighbours) {
    const size_t people = sample->people_count;
    double sum = 0.17, count = 1; // a wide guess, for when nobody has three neighbours
    for (size_t i = 0; i < people; i++) {
        neighbours[i] = neighbours_of(closest, people, i);
        if (isfinite(neighbours[i].squared[2])) {
            sum += log((double)neighbours[i].squared[2] / neighbours[i].squared[1]);
            count++;
        }
    }
    const double ratio = fmin(pow(10.0 * (double)people, -2 * sum / count), 0.64);
    for (size_t i = 0; i < people; i++) {
        size_t nearest = neighbours[i].nearest;
        float others = fminf(neighbours[i].squared[1], neighbours[nearest].squared[1]);
        if (isfinite(others) && neighbours[i].squared[0] < ratio * others)
            closest[i * people + nearest] = INFINITY;
    }
    size_t kept = 0;
    for (size_t i = 0; i < sample->count; i++) {
        FacedComparison pair = sample->comparisons[i];
        sample->comparisons[kept] = pair;
        kept += isfinite(closest[pair.first * people + pair.second]) != 0;
    }
    sample->count = kept;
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

FACED_VECTORISED static size_t pairs_within(const float *closest, size_t people, float squared) {
    uint32_t count = 0;
    for (size_t i = 0; i < people * people; i++)
        count += closest[i] <= squared;
    return count / 2;
}

// `met` has a cleared flag for each probe and person.
static void fit(FacedImpostorSample *sample, const float *closest, bool *met, double usual_slope,
                FacedImpostors *fitted) {
    FacedComparison *all = sample->comparisons;
    const size_t people = sample->people_count;
    // Each quantile halves the rate. The comparisons up to the last one gather at the front.
    size_t under = sample->count;
    while (fitted->levels < FACED_IMPOSTOR_LEVELS) {
        size_t rank = rank_at(sample->count, ldexp(0.5, -fitted->levels));
        float squared = select_nearest(all, under, rank);
        size_t pairs = FACED_MIN(pairs_within(closest, people, squared), rank);
        if (fitted->levels && pairs < FACED_MIN(people, ENOUGH_PAIRS))
            break;
        fitted->distances[fitted->levels++] = sqrtf(squared);
        fitted->observations = (float)pairs;
        under = rank;
    }

    // Hill's estimator, averaged with the usual slope.
    double excess = 0, last = fitted->distances[fitted->levels - 1];
    for (size_t i = 0; i < under; i++)
        excess += log(last * last / all[i].squared) / 2;
    double slope = fmax(excess / (double)FACED_MAX(under - 1, 1), MIN_SLOPE);
    double weight = usual_slope > 0 ? USUAL_OBSERVATIONS : 0;
    fitted->slope = (float)((slope * fitted->observations + usual_slope * weight) /
                            (fitted->observations + weight));
    fitted->observations += (float)weight;

    size_t low = FACED_MIN(under, rank_at(sample->count, LOW_RATE)), meetings = 0;
    fitted->low_distance = sqrtf(select_nearest(all, under, low));
    fitted->low_rate = (float)low / (float)(sample->count + 1);
    for (size_t i = 0; i < low; i++) {
        bool *flag = met + all[i].probe * people + all[i].second;
        meetings += !*flag;
        *flag = true;
    }
    fitted->overlap = (float)low / (float)meetings;
    fitted->people = (uint32_t)people;
    fitted->comparisons = (uint32_t)sample->count;
}

bool faced_impostors_fit(FacedImpostorSample *sample, double usual_slope, FacedImpostors *fitted,
                         FacedError *error) {
    *fitted = (FacedImpostors){0};
    // Features that often coincide for different people cannot tell a stranger at any threshold.
    if (sample->count <= sample->coincident * MIN_APART)
        return true;
    // `closest` holds the least squared distance between each two people.
    const size_t people = sample->people_count;
    float *closest = malloc(people * people * sizeof *closest);
    Neighbours *neighbours = malloc(people * sizeof *neighbours);
    bool *met = calloc(sample->probes * people, sizeof *met);
    bool ok = (closest && neighbours && met) || faced_out_of_memory(error);
    if (ok) {
        for (size_t i = 0; i < people * people; i++)
            closest[i] = INFINITY;
        for (size_t i = 0; i < sample->count; i++) {
            FacedComparison pair = sample->comparisons[i];
            float *least = &closest[pair.first * people + pair.second];
            *least = FACED_MIN(*least, pair.squared);
            closest[pair.second * people + pair.first] = *least;
        }
        drop_second_names(sample, closest, neighbours);
        fit(sample, closest, met, usual_slope, fitted);
    }
    free(closest);
    free(neighbours);
    free(met);
    return ok;
}

double faced_impostors_quantile(const FacedImpostors *impostors, double rate) {
    if (impostors->levels < 1 || !(rate > 0))
        return 0;
    const float *distances = impostors->distances;
    double level = fmax(-log2(rate) - 1, 0);
    int last = impostors->levels - 1;
    if (level < last) {
        int above = (int)level;
        double between = level - above;
        return distances[above] * (1 - between) + distances[above + 1] * between;
    }
    double beyond = (level - last) * M_LN2; // log(p / rate)
    if (impostors->observations > 0)
        beyond = impostors->observations * expm1(beyond / impostors->observations);
    return distances[last] * exp(-impostors->slope * beyond);
}

double faced_impostors_ratio(const FacedImpostors *fitted, const FacedImpostors *expected) {
    double distance = faced_impostors_quantile(expected, fitted->low_rate);
    return distance > 0 ? fitted->low_distance / distance : INFINITY;
}
