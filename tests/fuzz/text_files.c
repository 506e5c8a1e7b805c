// The INI files: the daemon's settings and a network's manifest.
#include "core/face/manifest.h"
#include "server/config/settings.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

// The path of a file in memory that holds the input until the next call.
static const char *as_file(FacedBytes input) {
    static int file;
    static char path[32];
    if (!file) {
        file = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    require(ftruncate(file, 0) == 0 &&
            pwrite(file, input.data, input.size, 0) == (ssize_t)input.size);
    return path;
}

static void seed_settings(void) {
    add_text_seed("\xEF\xBB\xBF[faced]\r\n# a\r\nmax_body = 1.5 MiB ; b\r\n  Max-Pixels: 9\r\n");
    add_text_seed("data = \"a #b\" # c\nadmin_key='d'\nlog_level = warning\nthreads = 3\nlisten =");
}

static void run_settings(FacedBytes input) {
    Settings settings;
    FacedError error;
    if (settings_find(&settings, as_file(input), &error))
        require(*settings.service.data && settings.service.threads > 0 &&
                settings.http.max_body > 0);
    else
        require_explained(&error);
    settings_free(&settings);
}

static void seed_manifest(void) {
    add_text_seed("file = a.onnx\nlicence = MIT\nsize = 112\nchannels = bgr\nmean = 0 0 0\n"
                  "deviation = 1 1 1\ntemplate = 38 52 74 52 56 72\n  42 92 71 92\n"
                  "distance = 1.1\nexponent = 20\ncentre = 0.1 -0.2\n");
}

static void run_manifest(FacedBytes input) {
    static FacedManifest manifest;
    FacedError error;
    if (faced_manifest_read(as_file(input), &manifest, &error))
        require(manifest.size > 0 && manifest.centre_count <= FACED_MAX_NETWORK_OUTPUTS);
    else
        require_explained(&error);
}

const FuzzTarget settings_target = {"settings", seed_settings, run_settings};
const FuzzTarget manifest_target = {"manifest", seed_manifest, run_manifest};
