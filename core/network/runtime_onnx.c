#include "core/base/common.h"
#include "core/network/runtime.h"

#include <assert.h>
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdlib.h>
#include <string.h>

struct FacedRuntime {
    const OrtApi *api;
    OrtEnv *environment;
    OrtSessionOptions *options;
    OrtMemoryInfo *memory;
    OrtAllocator *allocator; // the library's own, never released
};

struct FacedRuntimeModel {
    const FacedRuntime *runtime;
    OrtSession *session;
    char *input_name, *output_name;
    size_t output_count;
};

// The library is not instrumented, so the synchronisation of its threads is invisible to a
// sanitizer. It also loses 32 bytes once, as it examines the processor.
#if defined(__SANITIZE_ADDRESS__)
const char *__lsan_default_suppressions(void) {
    return "leak:cpuinfo_";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
#elif defined(__SANITIZE_THREAD__)
const char *__tsan_default_suppressions(void) {
    return "race:libonnxruntime.so";
}
#endif

static bool succeeded(const OrtApi *api, OrtStatus *status, FacedError *error) {
    if (!status)
        return true;
    faced_error_set(error, FACED_INTERNAL, "network_failed", "ONNX Runtime says: %s",
                    api->GetErrorMessage(status));
    api->ReleaseStatus(status);
    return false;
}

// Calls into the library, with the `api` and `error` that are in scope.
#define CALL(function, ...) succeeded(api, api->function(__VA_ARGS__), error)

// The library stays loaded: it registers exit handlers and thread-local destructors.
static bool load_library(FacedRuntime *runtime, FacedError *error) {
    void *library = dlopen(FACED_ONNX_RUNTIME, RTLD_NOW);
    const OrtApiBase *(*get_base)(void) = library ? dlsym(library, "OrtGetApiBase") : NULL;
    if (!get_base)
        return faced_fail(error, FACED_UNUSABLE, "photos_unavailable",
                          "Cannot load ONNX Runtime: %s", dlerror());
    runtime->api = get_base()->GetApi(ORT_API_VERSION);
    return runtime->api ||
           faced_fail(error, FACED_UNUSABLE, "photos_unavailable",
                      "ONNX Runtime %s is older than the one that this program was built with",
                      get_base()->GetVersionString());
}

static bool create_environment(FacedRuntime *runtime, FacedError *error) {
    const OrtApi *api = runtime->api;
    return CALL(CreateEnv, ORT_LOGGING_LEVEL_FATAL, "faced", &runtime->environment) &&
           CALL(DisableTelemetryEvents, runtime->environment);
}

// A session's threads spin between the layers of a run, which are too short to sleep between, and
// sleep once no run is left.
static bool create_options(FacedRuntime *runtime, int threads, FacedError *error) {
    const OrtApi *api = runtime->api;
    return CALL(CreateSessionOptions, &runtime->options) &&
           CALL(SetIntraOpNumThreads, runtime->options, FACED_MAX(threads, 1)) &&
           CALL(AddSessionConfigEntry, runtime->options, "session.force_spinning_stop", "1") &&
           CALL(DisableMemPattern, runtime->options) &&
           CALL(CreateCpuMemoryInfo, OrtArenaAllocator, OrtMemTypeDefault, &runtime->memory) &&
           CALL(GetAllocatorWithDefaultOptions, &runtime->allocator);
}

FacedRuntime *faced_runtime_new(int threads, FacedError *error) {
    FacedRuntime *runtime = calloc(1, sizeof *runtime);
    if (!runtime)
        faced_out_of_memory(error);
    else if (load_library(runtime, error) && create_environment(runtime, error) &&
             create_options(runtime, threads, error))
        return runtime;
    faced_runtime_free(runtime);
    return NULL;
}

void faced_runtime_free(FacedRuntime *runtime) {
    if (runtime && runtime->api) {
        runtime->api->ReleaseMemoryInfo(runtime->memory);
        runtime->api->ReleaseSessionOptions(runtime->options);
        runtime->api->ReleaseEnv(runtime->environment);
    }
    free(runtime);
}

static bool count_output(FacedRuntimeModel *model, FacedError *error) {
    const OrtApi *api = model->runtime->api;
    OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *shape = NULL;
    int64_t sizes[4] = {1, 1, 1, 1};
    const bool read = CALL(SessionGetOutputTypeInfo, model->session, 0, &type) &&
                      CALL(CastTypeInfoToTensorInfo, type, &shape) &&
                      (!shape || CALL(GetDimensions, shape, sizes, FACED_COUNT(sizes)));
    // The first size counts the images, and a negative one is left open.
    model->output_count = 1;
    for (size_t i = 1; i < FACED_COUNT(sizes); i++)
        model->output_count *= shape ? (size_t)FACED_MAX(sizes[i], 0) : 0;
    api->ReleaseTypeInfo(type);
    return read;
}

static bool load_model(FacedRuntimeModel *model, const char *path, FacedError *error) {
    const FacedRuntime *runtime = model->runtime;
    const OrtApi *api = runtime->api;
    return CALL(CreateSession, runtime->environment, path, runtime->options, &model->session) &&
           CALL(SessionGetInputName, model->session, 0, runtime->allocator, &model->input_name) &&
           CALL(SessionGetOutputName, model->session, 0, runtime->allocator, &model->output_name) &&
           count_output(model, error);
}

FacedRuntimeModel *faced_runtime_open(const FacedRuntime *runtime, const char *path,
                                      FacedError *error) {
    FacedRuntimeModel *model = calloc(1, sizeof *model);
    if (!model) {
        faced_out_of_memory(error);
        return NULL;
    }
    model->runtime = runtime;
    if (load_model(model, path, error))
        return model;
    faced_runtime_close(model);
    return NULL;
}

void faced_runtime_close(FacedRuntimeModel *model) {
    if (!model)
        return;
    OrtAllocator *allocator = model->runtime->allocator;
    allocator->Free(allocator, model->input_name);
    allocator->Free(allocator, model->output_name);
    model->runtime->api->ReleaseSession(model->session);
    free(model);
}

size_t faced_runtime_output_count(const FacedRuntimeModel *model) {
    return model->output_count;
}

static bool copy_output(const OrtApi *api, OrtValue *value, const FacedOutput *output,
                        FacedError *error) {
    OrtTensorTypeAndShapeInfo *shape = NULL;
    ONNXTensorElementDataType type;
    size_t count;
    void *values;
    const bool read = CALL(GetTensorTypeAndShape, value, &shape) &&
                      CALL(GetTensorElementType, shape, &type) &&
                      CALL(GetTensorShapeElementCount, shape, &count) &&
                      CALL(GetTensorMutableData, value, &values);
    api->ReleaseTensorTypeAndShapeInfo(shape);
    if (!read)
        return false;
    if (type != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT || count != output->count)
        return faced_fail(error, FACED_INTERNAL, "network_failed",
                          "The network gave %zu values of ONNX type %d where %zu floats were due",
                          count, (int)type, output->count);
    memcpy(output->values, values, count * sizeof *output->values);
    return true;
}

bool faced_runtime_run(const FacedRuntimeModel *model, const FacedPlanes *input,
                       const FacedOutput *outputs, size_t output_count, FacedError *error) {
    assert(output_count <= FACED_MAX_SESSION_OUTPUTS);
    const OrtApi *api = model->runtime->api;
    const int64_t shape[] = {1, 3, input->height, input->width};
    const size_t size = sizeof(float) * 3 * (size_t)input->height * (size_t)input->width;
    const char *input_name = model->input_name, *names[FACED_MAX_SESSION_OUTPUTS] = {0};
    for (size_t i = 0; i < output_count; i++)
        names[i] = outputs[i].name ? outputs[i].name : model->output_name;
    OrtValue *image = NULL, *results[FACED_MAX_SESSION_OUTPUTS] = {0};
    bool done = CALL(CreateTensorWithDataAsOrtValue, model->runtime->memory, input->values, size,
                     shape, FACED_COUNT(shape), ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &image) &&
                CALL(Run, model->session, NULL, &input_name, (const OrtValue *const *)&image, 1,
                     names, output_count, results);
    for (size_t i = 0; i < output_count; i++) {
        done = done && copy_output(api, results[i], &outputs[i], error);
        api->ReleaseValue(results[i]);
    }
    api->ReleaseValue(image);
    return done;
}
