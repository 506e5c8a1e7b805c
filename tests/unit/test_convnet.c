// On x86-64 this program's AVX-512 kernel is built over SIMDe, which checks its logic on any CPU.
#include "core/base/bytes.h"
#include "core/network/convnet/convnet.h"
#include "core/network/convnet/kernels.h"
#include "core/network/runtime.h"
#include "tests/unit/support/image_files.h"
#include "tests/unit/support/networks.h"

#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static void need(bool condition, const char *what) {
    if (!condition) {
        print_message("This test needs %s.\n", what);
        skip();
    }
}

// The length of the difference, as a share of the length of what was expected, or at least of 1.
static double relative_error(const float *values, const float *expected, size_t count) {
    double errors = 0, squares = 1;
    for (size_t i = 0; i < count; i++) {
        errors += pow(values[i] - expected[i], 2);
        squares += pow(expected[i], 2);
    }
    return sqrt(errors / squares);
}

static float *run(FacedConvnet *net, const FacedCanvas *input, FacedPool *pool,
                  FacedOutput output) {
    output.values = calloc(output.count, sizeof(float));
    FacedError error;
    assert_true(faced_convnet_run(net, input, pool, &output, 1, &error));
    return output.values;
}

static void any_network_gives_its_definition_and_the_same_bits_with_any_pool(void **state) {
    (void)state;
    need(faced_best_kernels(), "AVX2");
    FacedError error;
    FacedPool *pools[] = {faced_pool_new(2, &error), faced_pool_new(7, &error)};
    for (uint64_t seed = 0; seed < 300; seed++) {
        FacedRandom random = {seed};
        FacedImage image = noise_image(&random, 44, 3, 256);
        const int side = FACED_MAX(FACED_MAX(image.width, image.height), 3) + (int)(seed % 3);
        const FacedCanvas input = {&image, side, side};
        const FacedScaling scaling = {seed % 2, {100, 120, 140}, {50, 60, 70}};
        RandomNetwork network = random_network(&random, &input, &scaling, FLAW_NONE);
        FacedConvnet *net =
            faced_convnet_new(faced_buffer_bytes(&network.file), &scaling, side, &error);
        if (!net)
            fail_msg("Seed %d: %s", (int)seed, error.message);
        const FacedOutput output = {.count = faced_convnet_output_count(net)};
        assert_int_equal(output.count * sizeof(float), network.expected.size);
        float *alone = run(net, &input, NULL, output);
        float *shared = run(net, &input, pools[seed / 2 % 2], output);
        const double off = relative_error(alone, (float *)network.expected.data, output.count);
        if (!(off < 2e-3))
            fail_msg("Seed %d is off by %g", (int)seed, off);
        assert_memory_equal(alone, shared, network.expected.size);
        free(alone);
        free(shared);
        faced_convnet_free(net);
        random_network_free(&network);
        faced_image_free(&image);
    }
    faced_pool_free(pools[0]);
    faced_pool_free(pools[1]);
}

static void what_is_not_covered_is_declined(void **state) {
    (void)state;
    FacedImage image = smooth_image(8, 8, 3);
    const FacedScaling scaling = {.deviation = {1, 1, 1}};
    for (uint64_t seed = 0; seed < 50; seed++) {
        RandomNetwork network = random_network(&(FacedRandom){seed}, &(FacedCanvas){&image, 8, 8},
                                               &scaling, 1 + seed % (FLAW_COUNT - 1));
        FacedError error;
        assert_null(faced_convnet_new(faced_buffer_bytes(&network.file), &scaling, 8, &error));
        assert_int_equal(error.kind, FACED_UNSUPPORTED);
        random_network_free(&network);
    }
    faced_image_free(&image);
}

static void compare_with_runtime(const char *name, int side, const FacedScaling *scaling,
                                 FacedOutput output) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("FACED_TEST_MODELS"), name);
    FacedBuffer file = {0};
    FacedError error;
    assert_true(faced_read_file(path, 100, &file, &error));
    FacedConvnet *net = faced_convnet_new(faced_buffer_bytes(&file), scaling, side, &error);
    FacedRuntimeModel *model = faced_runtime_open(path, 1, &error);
    assert_true(net && model);
    FacedImage image = smooth_image(side, side, 3);
    const FacedCanvas input = {&image, side, side};
    float *ours = run(net, &input, NULL, output);
    float *planes = NULL;
    output.values = calloc(output.count, sizeof(float));
    assert_true((planes = faced_planes_of(&input, scaling, &error)));
    assert_true(faced_runtime_run(model, &input, planes, &output, 1, &error));
    const double off = relative_error(ours, output.values, output.count);
    print_message("%s is off by %.1e.\n", name, off);
    assert_true(off < 1e-2);
    free(ours);
    free(output.values);
    free(planes);
    faced_image_free(&image);
    faced_runtime_close(model);
    faced_convnet_free(net);
    faced_buffer_free(&file);
}

static void the_face_networks_agree_with_onnx_runtime(void **state) {
    (void)state;
    char path[PATH_MAX];
    const char *folder = getenv("FACED_TEST_MODELS");
    snprintf(path, sizeof path, "%s/MobileFaceNet.onnx", folder ? folder : "");
    need(faced_best_kernels(), "AVX2");
    need(access(path, R_OK) == 0, "the models in $FACED_TEST_DATA, and `make test-models`");
#ifndef FACED_ONNX_RUNTIME
    need(false, "`make runtime`");
#endif
    const FacedScaling plain = {.deviation = {1, 1, 1}};
    const FacedScaling centred = {false, {124, 116, 104}, {58, 57, 57}};
    compare_with_runtime("yunet_n_dynamic.onnx", 160, &plain, (FacedOutput){"kps_8", NULL, 4000});
    compare_with_runtime("sface.onnx", 112, &plain, (FacedOutput){.count = 128});
    compare_with_runtime("MobileFaceNet.onnx", 112, &centred, (FacedOutput){.count = 128});
}

static void both_kernels_give_the_same_sums(void **state) {
    (void)state;
    need(faced_best_kernels(), "AVX2");
#ifdef __x86_64__
    enum { PIXELS = 11, DEPTH = 5, SUMS = FACED_PANELS_AT_ONCE * PIXELS };
    static FacedCodes inputs[DEPTH * PIXELS];
    _Alignas(64) static int16_t weights[FACED_PANELS_AT_ONCE * DEPTH * FACED_PANEL * FACED_PANEL];
    static FacedPanel destination[SUMS];
    FacedRandom random = {1};
    for (size_t i = 0; i < FACED_COUNT(weights); i++)
        weights[i] = (int16_t)(faced_random_below(&random, 6000) - 3000);
    memcpy(inputs, weights + 7, sizeof inputs);
    for (size_t trial = 0; trial < PIXELS * DEPTH * FACED_PANELS_AT_ONCE; trial++) {
        const FacedFactors factors = {inputs,  1 + trial % PIXELS, 1 + trial % DEPTH,
                                      weights, 1 + trial % 2,      destination,
                                      PIXELS};
        FacedSums narrow[SUMS] = {0}, wide[SUMS] = {0};
        faced_multiply_avx2(&factors, narrow);
        faced_multiply_avx512(&factors, wide);
        assert_memory_equal(narrow, wide, sizeof narrow);
        assert_int_not_equal(narrow[factors.panels * factors.pixels - 1][0], 0);
    }
#endif
}

// The worst case of the bound: the longest vector, in the direction of a row of weights.
static void no_sum_overflows(void **state) {
    (void)state;
    need(faced_best_kernels(), "AVX2");
    static float ones[FACED_MAX_FLAT_VALUES] __attribute__((aligned(64)));
    for (size_t i = 0; i < FACED_COUNT(ones); i++)
        ones[i] = 1;
    for (int count = FACED_PANEL; count <= FACED_MAX_FLAT_VALUES; count *= 4) {
        static FacedLayers network;
        FacedLayer *layer = network.layers;
        network = (FacedLayers){.layers = {{.gather = FACED_GATHER_FLAT}}, .layer_count = 1};
        FacedError error;
        assert_true(faced_layer_set_product(layer, &(FacedWeights){ones, NULL, 1, count, 1},
                                            &network.image_port, &error));
        static FacedScratch scratch;
        FacedPanel sum;
        faced_step_run(&(FacedStep){.layer = layer,
                                    .input = {(FacedPanel *)ones, 1, 1, count / FACED_PANEL},
                                    .output = {&sum, 1, 1, 1},
                                    .kernels = faced_best_kernels(),
                                    .scratch = &scratch},
                       NULL);
        assert_float_equal(sum[0], count, 0.01 * count);
        faced_layers_free(&network);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_network_gives_its_definition_and_the_same_bits_with_any_pool),
        cmocka_unit_test(what_is_not_covered_is_declined),
        cmocka_unit_test(the_face_networks_agree_with_onnx_runtime),
        cmocka_unit_test(both_kernels_give_the_same_sums),
        cmocka_unit_test(no_sum_overflows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
