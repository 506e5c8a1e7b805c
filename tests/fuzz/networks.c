// A network's ONNX file and its statistics, read and then run.
#include "tests/unit/support/networks.h"
#include "core/face/statistics.h"
#include "core/network/convnet/convnet.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/two_kinds.h"

#include <math.h>

enum { SIDE = 6 };
static const FacedScaling scaling = {.deviation = {100, 100, 100}};
static uint8_t pixels[SIDE * SIDE * 3] = {1, 2, 3};
static const FacedImage image = {SIDE, SIDE, 3, pixels};
static const FacedCanvas canvas = {&image, SIDE, SIDE};

static void seed_networks(void) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        RandomNetwork network = random_network(&(FacedRandom){seed}, &canvas, &scaling, FLAW_NONE);
        if (network.file.size < 10000)
            add_seed(faced_buffer_bytes(&network.file));
        random_network_free(&network);
    }
}

// The fast kernels share their logic with the portable ones, but are built without sanitizers.
static void run_network(FacedBytes input) {
    FacedError error;
    FacedScaling chosen = scaling;
    chosen.eight_bits = input.size % 2;
    FacedConvnet *net = faced_convnet_new(input, &chosen, SIDE, &faced_kernels_portable, &error);
    if (!net) {
        require_explained(&error);
        return;
    }
    const size_t count = faced_convnet_output_count(net);
    const FacedOutput output = {NULL, malloc(count * sizeof(float)), count};
    require(faced_convnet_run(net, &canvas, NULL, &output, 1, &error));
    free(output.values);
    faced_convnet_free(net);
}

static void seed_statistics(void) {
    FacedBuffer file = two_kinds_file();
    add_seed(faced_buffer_bytes(&file));
    faced_buffer_free(&file);
}

static void run_statistics(FacedBytes input) {
    static const float face[2048] = {1};
    FacedError error;
    FacedStatistics *statistics = faced_statistics_read(input, &error);
    if (!statistics) {
        require_explained(&error);
        return;
    }
    FacedProfile profile;
    require(faced_profile(statistics, face, 1, &profile, &error));
    require(isfinite(faced_standard_score(&profile, &profile, 1)));
    faced_statistics_free(statistics);
}

const FuzzTarget statistics_target = {"statistics", seed_statistics, run_statistics};
const FuzzTarget network_target = {"network", seed_networks, run_network};
