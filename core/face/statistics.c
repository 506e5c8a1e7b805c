// Score normalisation (Auckenthaler, Carey and Lloyd-Thomas 2000), without a cohort of real people.
//
// An embedder spreads good photos of adults widely, but it packs children, blurred faces and some
// other kinds of face closely together. So a cosine that proves a match for one pair of faces is
// mere chance for another. We model the embedder's outputs as a mixture of Gaussians, with one
// component for each kind. An impostor drawn from the component (m, S) has a cosine with the face x
// of mean x'm and variance x'Sx. A pair's cosine becomes a standard score by measuring each face
// against the other's components, and taking the mean of the two.
//
// S keeps its leading axes, and one variance for all other directions (Tipping and Bishop 1999).
//
// config/calibrate/mixture.py fits the mixture, and config/calibrate/calibrate.py writes the file.
// It is little-endian: a Header, the floats in the order of struct FacedStatistics, and the axes as
// 16-bit fractions.
#include "core/face/statistics.h"

#include "core/base/common.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIMENSIONS = 2048, GROUP = 4 };
static const char magic[8] = "faced-s1";

typedef struct {
    char magic[8];
    uint32_t dimensions, kinds, rank;
    float sharpness; // under 1, so that a face between kinds belongs to several
    float typical_mean, typical_deviation;
    float quality_bias, quality_per_length, usual_length;
} Header;

struct FacedStatistics {
    Header header;
    float *centre, *quality_weights; // `dimensions` each
    float *log_weights, *rest;       // for each kind: its prior and normaliser; the other variance
    float *variances;                // `rank` for each kind
    float *means;                    // a row of `dimensions` for each kind
    float *mean_along;               // each axis times its kind's mean
    int16_t *axes;                   // `rank` such rows for each kind, as in the file
    float values[];
};

__asm__(".section .rodata\n"
        ".globl faced_statistics_file, faced_statistics_file_end\n"
        "faced_statistics_file: .incbin \"config/models/sface.statistics\"\n"
        "faced_statistics_file_end:\n"
        ".previous");
extern const uint8_t faced_statistics_file[] __attribute__((visibility("hidden")));
extern const uint8_t faced_statistics_file_end[] __attribute__((visibility("hidden")));

FacedBytes faced_default_statistics(void) {
    return (FacedBytes){faced_statistics_file,
                        (uintptr_t)faced_statistics_file_end - (uintptr_t)faced_statistics_file};
}

static bool take_header(FacedBytes *file, Header *header) {
    return faced_bytes_take(file, header, sizeof *header) &&
           memcmp(header->magic, magic, sizeof magic) == 0 &&
           header->dimensions <= MAX_DIMENSIONS && header->rank < header->dimensions &&
           header->kinds >= 1 && header->kinds <= FACED_MAX_KINDS;
}

bool faced_statistics_fit(FacedBytes file, const float *centre, size_t dimensions) {
    Header header;
    const size_t size = dimensions * sizeof *centre;
    return take_header(&file, &header) && header.dimensions == dimensions && file.size >= size &&
           memcmp(file.data, (const uint8_t *)centre, size) == 0;
}

static bool is_sound(const FacedStatistics *statistics) {
    const Header *header = &statistics->header;
    bool sound = header->sharpness > 0 && header->sharpness <= 1 &&
                 isfinite(header->typical_mean + header->typical_deviation + header->quality_bias +
                          header->quality_per_length + header->usual_length);
    // Bounds that no fit comes near keep every sum finite.
    for (const float *value = statistics->values; value < statistics->mean_along; value++)
        sound &= fabsf(*value) < 1e6f;
    for (const float *value = statistics->rest; value < statistics->means; value++)
        sound &= *value > 1e-12f;
    return sound;
}

static FacedStatistics *refuse(FacedStatistics *statistics, FacedError *error) {
    free(statistics);
    faced_error_set(error, FACED_UNUSABLE, "photos_unavailable",
                    "The network's statistics are damaged. Calibrate the network again");
    return NULL;
}

FacedStatistics *faced_statistics_read(FacedBytes file, FacedError *error) {
    Header header;
    if (!take_header(&file, &header))
        return refuse(NULL, error);
    const size_t dimensions = header.dimensions, kinds = header.kinds, axes = kinds * header.rank;
    const size_t floats = 2 * dimensions + 2 * kinds + axes + kinds * dimensions;
    if (file.size != floats * sizeof(float) + axes * dimensions * sizeof(int16_t))
        return refuse(NULL, error);
    FacedStatistics *self = malloc(sizeof *self + file.size + axes * sizeof(float));
    if (!self) {
        (void)faced_out_of_memory(error);
        return NULL;
    }
    self->header = header;
    self->centre = self->values;
    self->quality_weights = self->centre + dimensions;
    self->log_weights = self->quality_weights + dimensions;
    self->rest = self->log_weights + kinds;
    self->variances = self->rest + kinds;
    self->means = self->variances + axes;
    self->mean_along = self->means + kinds * dimensions;
    self->axes = (int16_t *)(self->mean_along + axes);
    faced_bytes_take(&file, self->values, floats * sizeof(float));
    faced_bytes_take(&file, self->axes, file.size);
    for (size_t axis = 0; axis < axes; axis++) {
        const float *mean = self->means + axis / header.rank * dimensions;
        double sum = 0;
        for (size_t i = 0; i < dimensions; i++)
            sum += (double)self->axes[axis * dimensions + i] * mean[i];
        self->mean_along[axis] = (float)(sum / INT16_MAX);
    }
    return is_sound(self) ? self : refuse(self, error);
}

void faced_statistics_free(FacedStatistics *statistics) {
    free(statistics);
}

// The raw output is short where the network sees little (Meng et al. 2021), and points to where
// all unrecognisable faces gather (Deng et al. 2023).
float faced_recognisability(const FacedStatistics *statistics, const float *matrix, float length) {
    const Header *header = &statistics->header;
    return header->quality_bias +
           header->quality_per_length * (length > 0 ? length : header->usual_length) +
           cblas_sdot((int)header->dimensions, statistics->quality_weights, 1, matrix, 1);
}

// Multiplies each axis by a group of faces, which are 16-bit fractions too. For the dozen faces of
// one search, that is faster than BLAS, which would first pack twice as many bytes. Vectors
// of unit length cannot overflow a sum.
FACED_VECTORISED
static void project(const int16_t *axes, size_t count, size_t dimensions, const int16_t *faces,
                    float *along) {
    for (size_t axis = 0; axis < count; axis++, axes += dimensions) {
        uint32_t sums[GROUP] = {0};
        for (size_t i = 0; i < dimensions; i++) {
            FACED_UNROLLED
            for (size_t face = 0; face < GROUP; face++)
                sums[face] += axes[i] * faces[face * dimensions + i];
        }
        for (size_t face = 0; face < GROUP; face++)
            along[face * count + axis] =
                (float)(int32_t)sums[face] * (1.0f / INT16_MAX / INT16_MAX);
    }
}

static void make_profile(const FacedStatistics *statistics, const float *face, const float *alongs,
                         FacedProfile *profile) {
    const Header *header = &statistics->header;
    *profile = (FacedProfile){0};
    float most = -INFINITY, total = 0;
    for (size_t kind = 0; kind < header->kinds; kind++) {
        const float *mean = statistics->means + kind * header->dimensions;
        const float rest = statistics->rest[kind];
        profile->mean[kind] = cblas_sdot((int)header->dimensions, mean, 1, face, 1);
        const float apart = 1 - 2 * profile->mean[kind] +
                            cblas_sdot((int)header->dimensions, mean, 1, mean, 1); // squared
        float variance = rest, mahalanobis = apart / rest;
        for (size_t axis = kind * header->rank; axis < (kind + 1) * header->rank; axis++) {
            const float along = alongs[axis];
            const float centred = along - statistics->mean_along[axis];
            variance += along * along * (statistics->variances[axis] - rest);
            mahalanobis += centred * centred * (1 / statistics->variances[axis] - 1 / rest);
        }
        profile->deviation[kind] = sqrtf(FACED_MAX(variance, rest));
        profile->share[kind] = statistics->log_weights[kind] - header->sharpness * mahalanobis / 2;
        most = FACED_MAX(most, profile->share[kind]);
    }
    for (size_t kind = 0; kind < header->kinds; kind++)
        total += profile->share[kind] = expf(profile->share[kind] - most);
    for (size_t kind = 0; kind < header->kinds; kind++)
        profile->share[kind] /= total;
}

bool faced_profile(const FacedStatistics *statistics, const float *vectors, size_t count,
                   FacedProfile *profiles, FacedError *error) {
    const size_t dimensions = statistics->header.dimensions;
    const size_t axes = (size_t)statistics->header.kinds * statistics->header.rank;
    float *along = calloc(GROUP * axes + 1, sizeof *along);
    if (!along)
        return faced_out_of_memory(error);
    for (size_t first = 0; first < count; first += GROUP) {
        const float *group = vectors + first * dimensions;
        const size_t faces = FACED_MIN(count - first, GROUP);
        int16_t fractions[GROUP * MAX_DIMENSIONS] = {0};
        for (size_t i = 0; i < faces * dimensions; i++)
            fractions[i] = (int16_t)lrintf(group[i] * INT16_MAX);
        project(statistics->axes, axes, dimensions, fractions, along);
        for (size_t i = 0; i < faces; i++)
            make_profile(statistics, group + i * dimensions, along + i * axes,
                         &profiles[first + i]);
    }
    free(along);
    return true;
}

static double score_against(const FacedProfile *face, const FacedProfile *other, double cosine) {
    float mean = 0, deviation = 0;
    for (size_t kind = 0; kind < FACED_MAX_KINDS; kind++) {
        mean += other->share[kind] * face->mean[kind];
        deviation += other->share[kind] * face->deviation[kind];
    }
    return (cosine - mean) / deviation;
}

double faced_standard_score(const FacedProfile *a, const FacedProfile *b, double cosine) {
    return (score_against(a, b, cosine) + score_against(b, a, cosine)) / 2;
}

double faced_typical_cosine(const FacedStatistics *statistics, double standard_score) {
    return statistics->header.typical_mean + standard_score * statistics->header.typical_deviation;
}
