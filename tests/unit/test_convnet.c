#include "core/base/bytes.h"
#include "core/network/convnet/convnet.h"
#include "core/network/convnet/plan.h"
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

// A random image and network.
typedef struct {
    FacedImage image;
    int side;
    FacedScaling scaling;
    RandomNetwork network;
} Trial;

static Trial trial_of(uint64_t seed, int max_side) {
    FacedRandom random = {seed};
    Trial trial = {noise_image(&random, max_side, 3, 256),
                   .scaling = {seed % 2, {100, 120, 140}, .deviation = {50, 60, 70}}};
    trial.side = FACED_MAX(FACED_MAX(trial.image.width, trial.image.height), 3) + (int)(seed % 3);
    trial.network = random_network(&random, &(FacedCanvas){&trial.image, trial.side, trial.side},
                                   &trial.scaling, FLAW_NONE);
    return trial;
}

static size_t output_count(const Trial *trial) {
    return trial->network.expected.size / sizeof(float);
}

static float *run_trial(Trial *trial, bool eight_bits, const FacedKernels *kernels,
                        FacedPool *pool) {
    FacedError error;
    trial->scaling.eight_bits = eight_bits;
    FacedConvnet *net = faced_convnet_new(faced_buffer_bytes(&trial->network.file), &trial->scaling,
                                          trial->side, kernels, &error);
    if (!net)
        fail_msg("%s", error.message);
    assert_int_equal(faced_convnet_output_count(net), output_count(trial));
    float *values = run(net, &(FacedCanvas){&trial->image, trial->side, trial->side}, pool,
                        (FacedOutput){.count = output_count(trial)});
    faced_convnet_free(net);
    return values;
}

static void trial_free(Trial *trial) {
    random_network_free(&trial->network);
    faced_image_free(&trial->image);
}

static void check_definition(const Trial *trial, const float *values, uint64_t seed) {
    const double off =
        relative_error(values, (float *)trial->network.expected.data, output_count(trial));
    if (!(off < (trial->scaling.eight_bits ? 5e-2 : 2e-3)))
        fail_msg("Seed %d is off by %g", (int)seed, off);
}

// An emulated processor is some thirty times slower.
static uint64_t seeds(uint64_t count) {
    return getenv("QEMU_CPU") && !getenv("FACED_TEST_LONG") ? count / 12 : count;
}

// A few images are large enough for chains of layers, and for several runs in a row.
static void any_network_gives_its_definition_and_the_same_bits_with_any_pool(void **state) {
    (void)state;
    FacedError error;
    FacedPool *pools[] = {faced_pool_new(2, &error), faced_pool_new(7, &error)};
    for (uint64_t seed = 0; seed < seeds(320); seed++) {
        Trial trial = trial_of(seed, seed < 300 ? 44 : 150);
        for (int eight_bits = 0; eight_bits < 2; eight_bits++) {
            float *alone = run_trial(&trial, eight_bits, faced_network_kernels(0), NULL);
            float *shared =
                run_trial(&trial, eight_bits, faced_network_kernels(0), pools[seed / 2 % 2]);
            check_definition(&trial, alone, seed);
            assert_memory_equal(alone, shared, trial.network.expected.size);
            free(alone);
            free(shared);
        }
        trial_free(&trial);
    }
    faced_pool_free(pools[0]);
    faced_pool_free(pools[1]);
}

static void compare_with_portable(const FacedKernels *kernels, uint64_t count) {
    print_message("Checking %s.\n", kernels->name);
    for (uint64_t seed = 0; seed < count; seed++) {
        Trial trial = trial_of(seed, 20);
        for (int eight_bits = 0; eight_bits < 2; eight_bits++) {
            float *values = run_trial(&trial, eight_bits, kernels, NULL);
            float *portable = run_trial(&trial, eight_bits, &faced_kernels_portable, NULL);
            check_definition(&trial, values, seed);
            const bool fuses = strcmp(kernels->name, "SSE2") != 0;
            assert_true(!fuses || relative_error(values, portable, output_count(&trial)) == 0);
            free(values);
            free(portable);
        }
        trial_free(&trial);
    }
}

static void all_kernels_give_the_values_of_the_portable_ones(void **state) {
    (void)state;
    for (size_t rank = 0; faced_network_kernels(rank) != &faced_kernels_portable; rank++)
        compare_with_portable(faced_network_kernels(rank), seeds(120));
}

#ifdef __x86_64__
static void so_does_avx512_under_emulation(void **state) {
    (void)state;
    extern const FacedKernels emulated_avx512;
    need(faced_kernels_avx2.supported(), "AVX2");
    compare_with_portable(&emulated_avx512, 30);
}
#endif

static void memory_is_kept_until_a_trim_finds_the_network_idle(void **state) {
    (void)state;
    Trial trial = trial_of(1, 40);
    FacedError error;
    FacedConvnet *net = faced_convnet_new(faced_buffer_bytes(&trial.network.file), &trial.scaling,
                                          trial.side, faced_network_kernels(0), &error);
    assert_non_null(net);
    for (int round = 0; round < 2; round++) {
        float *values = run(net, &(FacedCanvas){&trial.image, trial.side, trial.side}, NULL,
                            (FacedOutput){.count = output_count(&trial)});
        check_definition(&trial, values, 1);
        free(values);
        assert_int_equal(faced_convnet_trim(net), 0);
        assert_true(faced_convnet_trim(net) > 0);
        assert_int_equal(faced_convnet_trim(net), 0);
    }
    faced_convnet_free(net);
    trial_free(&trial);
}

static void what_is_not_covered_is_declined(void **state) {
    (void)state;
    FacedImage image = smooth_image(8, 8, 3);
    const FacedScaling scaling = {.deviation = {1, 1, 1}};
    for (uint64_t seed = 0; seed < 50; seed++) {
        RandomNetwork network = random_network(&(FacedRandom){seed}, &(FacedCanvas){&image, 8, 8},
                                               &scaling, 1 + seed % (FLAW_COUNT - 1));
        FacedError error;
        assert_null(faced_convnet_new(faced_buffer_bytes(&network.file), &scaling, 8,
                                      faced_network_kernels(0), &error));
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
    FacedConvnet *net = faced_convnet_new(faced_buffer_bytes(&file), scaling, side,
                                          faced_network_kernels(0), &error);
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
    print_message("%s is off by %.1e at %d bits.\n", name, off, scaling->eight_bits ? 8 : 16);
    assert_true(off < (scaling->eight_bits ? 0.15 : 1e-2));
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
    need(access(path, R_OK) == 0, "the models in $FACED_TEST_DATA, and `make test-models`");
#ifndef FACED_ONNX_RUNTIME
    need(false, "`make runtime`");
#endif
    const FacedScaling plain = {.deviation = {1, 1, 1}};
    const FacedScaling centred = {.mean = {124, 116, 104}, .deviation = {58, 57, 57}};
    const FacedScaling coarse = {.deviation = {1, 1, 1}, .eight_bits = true};
    compare_with_runtime("yunet_n_dynamic.onnx", 160, &plain, (FacedOutput){"kps_8", NULL, 4000});
    compare_with_runtime("sface.onnx", 112, &plain, (FacedOutput){.count = 128});
    compare_with_runtime("sface.onnx", 112, &coarse, (FacedOutput){.count = 128});
    compare_with_runtime("MobileFaceNet.onnx", 112, &centred, (FacedOutput){.count = 128});
}

// The worst case of the bounds: every input at the highest level, and every weight of one sign.
static float sum_of_ones(const FacedKernels *kernels, size_t code_size, int count, float sign) {
    static FacedPanel ones[FACED_MAX_FLAT_VALUES / FACED_PANEL];
    static float weights[FACED_MAX_FLAT_VALUES];
    for (int i = 0; i < count; i++) {
        ones[i / FACED_PANEL][i % FACED_PANEL] = 1;
        weights[i] = sign;
    }
    static FacedLayers network;
    network = (FacedLayers){kernels->block, code_size, .layers = {{.gather = FACED_GATHER_FLAT}},
                            .layer_count = 1};
    FacedError error;
    assert_true(faced_layer_set_product(network.layers, &(FacedWeights){weights, NULL, 1, count, 1},
                                        &network, &error));
    static FacedScratch scratch;
    FacedPanel sum;
    faced_step_run(&(FacedStep){.kernels = kernels,
                                .layer = network.layers,
                                .input = {ones, 1, 1, 1, count / FACED_PANEL},
                                .output = {&sum, 1, 1, 1, 1},
                                .scratch = &scratch},
                   (FacedSpan){0, 1}, (FacedSpan){0, 1});
    faced_layers_free(&network);
    return sum[0];
}

static void no_sum_overflows(void **state) {
    (void)state;
    for (size_t rank = 0; faced_network_kernels(rank); rank++)
        for (int count = FACED_PANEL; count <= FACED_MAX_FLAT_VALUES; count *= 4)
            for (int trial = 0; trial < 4; trial++) {
                const float sign = trial / 2 ? -1 : 1;
                const float sum =
                    sum_of_ones(faced_network_kernels(rank), 1 + trial % 2, count, sign);
                assert_float_equal(sum, sign * count, 0.01 * count);
            }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_network_gives_its_definition_and_the_same_bits_with_any_pool),
        cmocka_unit_test(all_kernels_give_the_values_of_the_portable_ones),
#ifdef __x86_64__
        cmocka_unit_test(so_does_avx512_under_emulation),
#endif
        cmocka_unit_test(memory_is_kept_until_a_trim_finds_the_network_idle),
        cmocka_unit_test(what_is_not_covered_is_declined),
        cmocka_unit_test(the_face_networks_agree_with_onnx_runtime),
        cmocka_unit_test(no_sum_overflows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
