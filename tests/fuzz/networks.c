// A network's ONNX file, read and then run.
#include "tests/unit/support/networks.h"
#include "core/convnet/convnet.h"
#include "tests/fuzz/fuzz.h"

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

static void run_network(FacedBytes input) {
    FacedError error;
    FacedConvnet *net = faced_convnet_new(input, &scaling, SIDE, &error);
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

const FuzzTarget network_target = {"network", seed_networks, run_network};
