// Average linkage: two groups match if their faces do on average. A group keeps only means, from
// which that average follows at the cost of one comparison, whatever the groups' sizes.
//
// With statistics, the mean cosine is the product of the centroids. It becomes a standard score
// under the groups' mean profiles (core/face/statistics.h), which keeps children and poor faces
// apart. Without them, the mean squared distance is that of the centroids plus both spreads.
//
// Averaging cancels each photo's noise, so larger groups prove more by the same mean. Comparing the
// centroids alone would credit all of that, but would also join people who merely look alike. We go
// halfway between the two.
#include "core/cluster/linkage.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// In standard deviations: how much less a merge needs than naming one of as many people as there
// are faces. It never needs less than verification does.
static const double LENIENCE = 0.9;
// The margin for each unit of recognisability that a face lacks of one that may be enrolled.
static const float MARGIN_PER_DOUBT = 0.5f;
// Only copies of one photo come this near, and they match however poor it is.
static const double COPY_COSINE = 0.98;

enum { PROFILED_AT_ONCE = 128 };

// The standard score that the rule's typical threshold stands for, among so many people.
static double score_to_name(const FacedRule *rule, size_t people) {
    const FacedStatistics *statistics = rule->statistics;
    const double distance =
        faced_statistical_rule(statistics, rule->dimensions, people, rule->false_match_rate)
            .thresholds.search;
    const double mean = faced_typical_cosine(statistics, 0);
    return (1 - distance * distance / 2 - mean) / (faced_typical_cosine(statistics, 1) - mean);
}

static bool profile_part(void *context, size_t part, FacedError *error) {
    FacedClusters *groups = context;
    const int dimensions = (int)groups->rule->dimensions;
    const size_t first = part * PROFILED_AT_ONCE;
    const size_t count = FACED_MIN(groups->count - first, PROFILED_AT_ONCE);
    for (size_t i = first; i < first + count; i++) {
        const float length = cblas_snrm2(dimensions, faced_centroid(groups, i), 1);
        cblas_sscal(dimensions, isnormal(length) ? 1 / length : 0, faced_centroid(groups, i), 1);
    }
    FacedProfile profiles[PROFILED_AT_ONCE];
    if (!faced_profile(groups->rule->statistics, faced_centroid(groups, first), count, profiles,
                       error))
        return false;
    for (size_t i = 0; i < count; i++)
        groups->list[first + i].profile = profiles[i];
    return true;
}

bool faced_clusters_start(FacedClusters *groups, const FacedRule *rule, const FacedProbe *faces,
                          size_t count, FacedPool *pool, FacedError *error) {
    *groups = (FacedClusters){rule, .list = calloc(count, sizeof *groups->list),
                              .centroids = calloc(count, rule->dimensions * sizeof(float))};
    if (!groups->list || !groups->centroids)
        return faced_out_of_memory(error);
    groups->count = count;
    for (size_t i = 0; i < count; i++) {
        const FacedQuality *quality = &faces[i].quality;
        const float doubt = quality->judged ? -quality->recognisability : 0;
        groups->list[i] = (FacedCluster){i, 1, .margin = MARGIN_PER_DOUBT * fmaxf(doubt, 0)};
        // Distances are the same from any origin, and a near one keeps the products precise.
        for (size_t j = 0; j < rule->dimensions; j++)
            faced_centroid(groups, i)[j] =
                faces[i].features[j] - (rule->statistics ? 0 : faces->features[j]);
    }
    if (!rule->statistics)
        return true;
    groups->needed = fmax(score_to_name(rule, 1), score_to_name(rule, count) - LENIENCE);
    return faced_pool_try(pool, faced_divide_up(count, PROFILED_AT_ONCE), profile_part, groups,
                          error);
}

void faced_clusters_free(FacedClusters *groups) {
    free(groups->list);
    free(groups->centroids);
}

static double by_statistics(const FacedClusters *groups, size_t a, size_t b) {
    const FacedCluster *one = &groups->list[a], *other = &groups->list[b];
    const double cosine = cblas_sdot((int)groups->rule->dimensions, faced_centroid(groups, a), 1,
                                     faced_centroid(groups, b), 1);
    if (cosine > COPY_COSINE)
        return FLT_MAX;
    // Of the two centroids, multiplied.
    const double lengths = sqrt((1.0 - one->spread) * (1.0 - other->spread));
    return faced_standard_score(&one->profile, &other->profile, cosine) / sqrt(lengths) -
           groups->needed - fmaxf(one->margin, other->margin);
}

static double squared_distance(const FacedClusters *groups, size_t a, size_t b) {
    const double distance = faced_distance(faced_centroid(groups, a), faced_centroid(groups, b),
                                           groups->rule->dimensions);
    return distance * distance;
}

static double by_threshold(const FacedClusters *groups, size_t a, size_t b) {
    const double spreads = groups->list[a].spread + groups->list[b].spread;
    const double distance = sqrt(squared_distance(groups, a, b) + spreads / 2);
    return distance == 0 ? FLT_MAX : groups->rule->thresholds.search - distance;
}

float faced_linkage(const FacedClusters *groups, size_t a, size_t b) {
    const double strength = (groups->rule->statistics ? by_statistics : by_threshold)(groups, a, b);
    return isnan(strength) ? -INFINITY : (float)strength;
}

static void blend(float *mean, const float *other, size_t count, float share) {
    for (size_t i = 0; i < count; i++)
        mean[i] += share * (other[i] - mean[i]);
}

void faced_clusters_merge(FacedClusters *groups, size_t into, size_t from) {
    FacedCluster *kept = &groups->list[into], *gone = &groups->list[from];
    const float share = (float)gone->size / (float)(kept->size + gone->size);
    blend(&kept->spread, &gone->spread, 1, share);
    kept->spread += share * (1 - share) * (float)squared_distance(groups, into, from);
    blend(faced_centroid(groups, into), faced_centroid(groups, from), groups->rule->dimensions,
          share);
    blend(&kept->margin, &gone->margin, 1, share);
    blend(kept->profile.share, gone->profile.share, FACED_MAX_KINDS, share);
    blend(kept->profile.mean, gone->profile.mean, FACED_MAX_KINDS, share);
    blend(kept->profile.deviation, gone->profile.deviation, FACED_MAX_KINDS, share);
    kept->size += gone->size;
    kept->grown = true;
    gone->size = 0;
}

static void swap(FacedClusters *groups, size_t a, size_t b) {
    if (a == b)
        return;
    const FacedCluster group = groups->list[a];
    groups->list[a] = groups->list[b];
    groups->list[b] = group;
    cblas_sswap((int)groups->rule->dimensions, faced_centroid(groups, a), 1,
                faced_centroid(groups, b), 1);
}

size_t faced_clusters_gather(FacedClusters *groups) {
    for (size_t i = groups->count; i-- > 0;)
        if (!groups->list[i].size)
            swap(groups, i, --groups->count);
    size_t grown = 0;
    for (size_t i = 0; i < groups->count; i++)
        if (groups->list[i].grown) {
            groups->list[i].grown = false;
            swap(groups, i, grown++);
        }
    return grown;
}
