#include "core/network/runtime.h"

#include <assert.h>
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdlib.h>
#include <string.h>

struct FacedRuntimeModel {
    const OrtApi *api;
    OrtEnv *environment; // the library has only one, and counts its users
    OrtMemoryInfo *memory;
    OrtAllocator *allocator; // the library's own, never released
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
static const OrtApi *load_library(FacedError *error) {
    void *library = dlopen(FACED_ONNX_RUNTIME, RTLD_NOW);
    const OrtApiBase *(*get_base)(void) = library ? dlsym(library, "OrtGetApiBase") : NULL;
    const OrtApi *api = get_base ? get_base()->GetApi(ORT_API_VERSION) : NULL;
    if (!get_base)
        faced_error_set(error, FACED_UNUSABLE, "photos_unavailable", "Cannot load ONNX Runtime: %s",
                        dlerror());
    else if (!api)
        faced_error_set(error, FACED_UNUSABLE, "photos_unavailable",
                        "ONNX Runtime %s is older than the one that this program was built with",
                        get_base()->GetVersionString());
    return api;
}

// A session's threads spin between the layers of a run, which are too short to sleep between, and
// sleep once no run is left.
static bool create_session(FacedRuntimeModel *model, const char *path, int threads,
                           FacedError *error) {
    const OrtApi *api = model->api;
    OrtSessionOptions *options = NULL;
    const bool ok =
        CALL(CreateEnv, ORT_LOGGING_LEVEL_FATAL, "faced", &model->environment) &&
        CALL(DisableTelemetryEvents, model->environment) && CALL(CreateSessionOptions, &options) &&
        CALL(SetIntraOpNumThreads, options, FACED_MAX(threads, 1)) &&
        CALL(AddSessionConfigEntry, options, "session.force_spinning_stop", "1") &&
        CALL(DisableMemPattern, options) &&
        CALL(CreateCpuMemoryInfo, OrtArenaAllocator, OrtMemTypeDefault, &model->memory) &&
        CALL(GetAllocatorWithDefaultOptions, &model->allocator) &&
        CALL(CreateSession, model->environment, path, options, &model->session);
    api->ReleaseSessionOptions(options);
    return ok;
}

static bool read_ports(FacedRuntimeModel *model, FacedError *error) {
    const OrtApi *api = model->api;
    OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *shape = NULL;
    int64_t sizes[4] = {1, 1, 1, 1};
    const bool ok =
        CALL(SessionGetInputName, model->session, 0, model->allocator, &model->input_name) &&
        CALL(SessionGetOutputName, model->session, 0, model->allocator, &model->output_name) &&
        CALL(SessionGetOutputTypeInfo, model->session, 0, &type) &&
        CALL(CastTypeInfoToTensorInfo, type, &shape) &&
        (!shape || CALL(GetDimensions, shape, sizes, FACED_COUNT(sizes)));
    // The first size counts the images, and a negative one is left open.
    model->output_count = 1;
    for (size_t i = 1; i < FACED_COUNT(sizes); i++)
        model->output_count *= shape ? (size_t)FACED_MAX(sizes[i], 0) : 0;
    api->ReleaseTypeInfo(type);
    return ok;
}

FacedRuntimeModel *faced_runtime_open(const char *path, int threads, FacedError *error) {
    const OrtApi *api = load_library(error);
    FacedRuntimeModel *model = api ? faced_allocate(sizeof *model, error) : NULL;
    if (!model)
        return NULL;
    model->api = api;
    if (create_session(model, path, threads, error) && read_ports(model, error))
        return model;
    faced_runtime_close(model);
    return NULL;
}

void faced_runtime_close(FacedRuntimeModel *model) {
    if (!model)
        return;
    if (model->allocator) {
        model->allocator->Free(model->allocator, model->input_name);
        model->allocator->Free(model->allocator, model->output_name);
    }
    model->api->ReleaseSession(model->session);
    model->api->ReleaseMemoryInfo(model->memory);
    model->api->ReleaseEnv(model->environment);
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

bool faced_runtime_run(const FacedRuntimeModel *model, const FacedCanvas *input, float *planes,
                       const FacedOutput *outputs, size_t output_count, FacedError *error) {
    assert(output_count <= FACED_MAX_SESSION_OUTPUTS);
    const OrtApi *api = model->api;
    const int64_t shape[] = {1, 3, input->height, input->width};
    const size_t size = sizeof(float) * 3 * (size_t)input->height * (size_t)input->width;
    const char *input_name = model->input_name, *names[FACED_MAX_SESSION_OUTPUTS] = {0};
    for (size_t i = 0; i < output_count; i++)
        names[i] = outputs[i].name ? outputs[i].name : model->output_name;
    OrtValue *image = NULL, *results[FACED_MAX_SESSION_OUTPUTS] = {0};
    bool done = CALL(CreateTensorWithDataAsOrtValue, model->memory, planes, size, shape,
                     FACED_COUNT(shape), ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &image) &&
                CALL(Run, model->session, NULL, &input_name, (const OrtValue *const *)&image, 1,
                     names, output_count, results);
    for (size_t i = 0; i < output_count; i++) {
        done = done && copy_output(api, results[i], &outputs[i], error);
        api->ReleaseValue(results[i]);
    }
    api->ReleaseValue(image);
    return done;
}
