// Serves the files of server/console, which are compiled in.
#include "server/api/v1/routes.h"
#include "server/base/embedded.h"

#include <string.h>

// Trusted types make the browser refuse any string as markup, whatever a later change may try.
static const char POLICY[] = "default-src 'none'; script-src 'self'; style-src 'self'; "
                             "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; "
                             "form-action 'none'; frame-ancestors 'none'; "
                             "require-trusted-types-for 'script'";

static const char *media_type(const char *path) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < FACED_COUNT(types); i++)
        if (strcmp(extension, types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

static bool reply_file(Request *request, const char *name) {
    char path[128];
    snprintf(path, sizeof path, "server/console/%s", name);
    const EmbeddedFile *file = embedded_file(path);
    if (!file)
        return faced_fail(&request->error, FACED_NOT_FOUND, "route_not_found",
                          "The console has no such file.");
    request->response->constant = (FacedBytes){(const uint8_t *)file->data, file->size};
    http_add_header(request->response, "Content-Security-Policy", POLICY);
    http_add_header(request->response, "Referrer-Policy", "no-referrer");
    return reply_body(request, media_type(path));
}

bool get_console(Request *request) {
    return reply_file(request, request->argument ? request->argument : "index.html");
}

bool get_invitation_page(Request *request) {
    return reply_file(request, "invite.html");
}
