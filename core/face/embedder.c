#include "core/face/embedder.h"

#include "core/face/manifest.h"
#include "core/network/convnet/graph_files.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The rate at which a manifest states its distance.
static const double stated_rate = 1e-3;

struct FacedEmbedder {
    FacedEmbedderInfo info;
    FacedManifest manifest;
    FacedSession *session;
    FacedStatistics *statistics; // may be NULL
};

// An ONNX file may keep its weights in other files, which it names relative to its own folder.
static bool hash_data_files(struct sha256_ctx *hash, const char *model, FacedBytes file,
                            FacedError *error) {
    char copy[PATH_MAX], path[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", model);
    const char *folder = dirname(copy);
    FacedBuffer names = {0}, data = {0};
    bool done = faced_graph_data_files(file, &names, error);
    const char *list = (const char *)names.data;
    for (size_t at = 0; done && at < names.size; at += strlen(list + at) + 1)
        if ((done = faced_model_file_read(folder, list + at, path, &data, error)))
            sha256_update(hash, data.size, data.data);
    faced_buffer_free(&names);
    faced_buffer_free(&data);
    return done;
}

// Covers the weights and every number of the manifest that X depends on. The bits only add a
// little noise to X, so faces that were described with other bits stay comparable.
static bool take_fingerprint(FacedEmbedder *embedder, const char *path, FacedBytes file,
                             FacedError *error) {
    const FacedManifest *manifest = &embedder->manifest;
    const FacedScaling *scaling = &manifest->scaling;
    const int layout[] = {manifest->size, scaling->blue_first};
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, sizeof layout, (const uint8_t *)layout);
    sha256_update(&hash, sizeof scaling->mean, (const uint8_t *)scaling->mean);
    sha256_update(&hash, sizeof scaling->deviation, (const uint8_t *)scaling->deviation);
    sha256_update(&hash, sizeof manifest->landmarks, (const uint8_t *)manifest->landmarks);
    sha256_update(&hash, manifest->centre_count * sizeof(float), (const uint8_t *)manifest->centre);
    sha256_update(&hash, file.size, file.data);
    if (!hash_data_files(&hash, path, file, error))
        return false;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(&hash, sizeof digest, digest);
    base16_encode_update(embedder->info.fingerprint, sizeof digest, digest);
    return true;
}

static bool run_aligned(const FacedEmbedder *embedder, const FacedImage *face, float *values,
                        FacedError *error) {
    const FacedOutput output = {NULL, values, (size_t)embedder->info.outputs};
    const FacedCanvas input = {face, face->width, face->height};
    return faced_session_run(embedder->session, &input, &output, 1, error);
}

// Runs the network once, so that one that does not fit its manifest fails now and not on a face.
static bool check_fit(FacedEmbedder *embedder, const char *path, FacedError *error) {
    const FacedManifest *manifest = &embedder->manifest;
    const size_t outputs = faced_session_output_count(embedder->session);
    if (outputs < 2 || outputs > FACED_MAX_NETWORK_OUTPUTS)
        return faced_fail(error, FACED_UNUSABLE, "photos_unavailable",
                          "The first output of %s must be 2 to %d numbers for each face", path,
                          FACED_MAX_NETWORK_OUTPUTS);
    if (manifest->centre_count && manifest->centre_count != outputs)
        return faced_fail(error, FACED_UNUSABLE, "photos_unavailable",
                          "%s has %zu outputs, but the `centre` in its manifest has %zu", path,
                          outputs, manifest->centre_count);
    embedder->info.outputs = (int)outputs;
    const int size = manifest->size;
    FacedImage black = {size, size, 3, calloc((size_t)size * size, 3)};
    float output[FACED_MAX_NETWORK_OUTPUTS];
    const bool fits =
        black.pixels ? run_aligned(embedder, &black, output, error) : faced_out_of_memory(error);
    faced_image_free(&black);
    return fits;
}

// Takes the statistics file beside the manifest. Without one, it takes the statistics that are
// compiled in, if they were fitted to this network, which its centre shows.
static bool load_statistics(FacedEmbedder *embedder, const char *folder, FacedError *error) {
    const FacedManifest *manifest = &embedder->manifest;
    char name[FACED_NETWORK_NAME_SIZE + sizeof ".statistics"], path[PATH_MAX];
    snprintf(name, sizeof name, "%s.statistics", embedder->info.name);
    FacedBuffer own = {0};
    const bool has_own = faced_model_file_read(folder, name, path, NULL, error) || errno != ENOENT;
    bool done = !has_own || faced_model_file_read(folder, name, path, &own, error);
    const FacedBytes file = has_own ? faced_buffer_bytes(&own) : faced_default_statistics();
    if (done && faced_statistics_fit(file, manifest->centre, manifest->centre_count))
        done = (embedder->statistics = faced_statistics_read(file, error));
    else if (done && has_own)
        done = faced_fail(error, FACED_UNUSABLE, "photos_unavailable",
                          "%s was not made with its manifest. Calibrate the network again", path);
    faced_buffer_free(&own);
    return done;
}

// SFace, which its centre shows, is known to bear 8 bits. Other networks must say that they do.
static bool read_manifest(const char *path, FacedManifest *manifest, FacedError *error) {
    if (!faced_manifest_read(path, manifest, error))
        return false;
    if (!manifest->states_bits)
        manifest->scaling.eight_bits = faced_statistics_fit(
            faced_default_statistics(), manifest->centre, manifest->centre_count);
    return true;
}

FacedEmbedder *faced_embedder_load(const char *folder, const char *name, FacedPool *pool,
                                   FacedError *error) {
    FacedEmbedder *embedder = faced_allocate(sizeof *embedder, error);
    if (!embedder)
        return NULL;
    FacedManifest *manifest = &embedder->manifest;
    char manifest_name[FACED_NETWORK_NAME_SIZE + sizeof ".ini"], path[PATH_MAX];
    snprintf(embedder->info.name, sizeof embedder->info.name, "%s", name);
    snprintf(manifest_name, sizeof manifest_name, "%s.ini", embedder->info.name);
    FacedBuffer file = {0};
    if (faced_model_file_read(folder, manifest_name, path, NULL, error) &&
        read_manifest(path, manifest, error) &&
        faced_model_file_read(folder, manifest->file, path, &file, error) &&
        take_fingerprint(embedder, path, faced_buffer_bytes(&file), error))
        embedder->session = faced_session_open(path, faced_buffer_bytes(&file), &manifest->scaling,
                                               manifest->size, pool, error);
    faced_buffer_free(&file);
    if (embedder->session && check_fit(embedder, path, error) &&
        load_statistics(embedder, folder, error)) {
        embedder->info.fallback_reason = faced_session_fallback_reason(embedder->session);
        return embedder;
    }
    faced_embedder_free(embedder);
    return NULL;
}

void faced_embedder_free(FacedEmbedder *embedder) {
    if (!embedder)
        return;
    faced_session_free(embedder->session);
    faced_statistics_free(embedder->statistics);
    free(embedder);
}

const FacedEmbedderInfo *faced_embedder_info(const FacedEmbedder *embedder) {
    return &embedder->info;
}

const FacedStatistics *faced_embedder_statistics(const FacedEmbedder *embedder) {
    return embedder->statistics;
}

FacedQuality faced_embedder_quality(const FacedEmbedder *embedder, const float *matrix,
                                    float length) {
    const FacedStatistics *statistics = embedder->statistics;
    return faced_quality_of(
        statistics ? faced_recognisability(statistics, matrix, length) : INFINITY, length);
}

double faced_embedder_impostor_distance(const FacedEmbedder *embedder, double pair_rate) {
    const FacedManifest *manifest = &embedder->manifest;
    if (manifest->distance == 0)
        return 0;
    return manifest->distance * pow(pair_rate / stated_rate, 1.0 / manifest->exponent);
}

static bool scale_to_unit_length(float *values, int count, float *length, FacedError *error) {
    double squares = 0;
    for (int i = 0; i < count; i++)
        squares += (double)values[i] * values[i];
    if (!isnormal(squares))
        return faced_fail(error, FACED_INTERNAL, "network_failed",
                          "The network's output is zero or not finite. Check its manifest.");
    *length = (float)sqrt(squares);
    const double gain = 1 / sqrt(squares);
    for (int i = 0; i < count; i++)
        values[i] = (float)(values[i] * gain);
    return true;
}

bool faced_embedder_run(const FacedEmbedder *embedder, const FacedImage *image,
                        const FacedPoint *landmarks, float *output, FacedQuality *quality,
                        FacedError *error) {
    const FacedManifest *manifest = &embedder->manifest;
    FacedImage face = {0};
    const bool ran =
        faced_align(image, landmarks, manifest->landmarks, manifest->size, manifest->size,
                    faced_session_pool(embedder->session), &face, error) &&
        run_aligned(embedder, &face, output, error);
    faced_image_free(&face);
    float length, centred_length;
    if (!ran || !scale_to_unit_length(output, embedder->info.outputs, &length, error))
        return false;
    for (size_t i = 0; i < manifest->centre_count; i++)
        output[i] -= manifest->centre[i];
    if (!scale_to_unit_length(output, embedder->info.outputs, &centred_length, error))
        return false;
    *quality = faced_embedder_quality(embedder, output, length);
    return true;
}
