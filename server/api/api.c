#include "server/api/api.h"

#include "server/api/compreface/routes.h"
#include "server/api/v1/routes.h"

#include <string.h>

static const Dialect *dialect_of(const HttpRequest *http) {
    bool compreface = http->segment_count > 0 && strcmp(http->segments[0], "api") == 0;
    return compreface ? &compreface_dialect : &v1_dialect;
}

static bool match_path(const char *pattern, Request *request) {
    const HttpRequest *http = request->http;
    request->collection = request->argument = NULL;
    size_t i = 0;
    for (; *pattern && *++pattern; i++) {
        if (i == http->segment_count)
            return false;
        const char *segment = http->segments[i];
        size_t length = strcspn(pattern, "/");
        if (strncmp(pattern, "{collection}", length) == 0)
            request->collection = segment;
        else if (*pattern == '{')
            request->argument = segment;
        else if (strncmp(pattern, segment, length) != 0 || segment[length])
            return false;
        pattern += length;
    }
    return i == http->segment_count;
}

static bool refuse_method(Request *request) {
    char *allowed = request->allowed_methods;
    for (const Route *route = request->dialect->routes; route->method; route++) {
        size_t used = strlen(allowed);
        if (match_path(route->path, request))
            snprintf(allowed + used, sizeof request->allowed_methods - used, "%s%s",
                     used ? ", " : "", route->method);
    }
    if (!*allowed)
        return faced_fail(&request->error, FACED_NOT_FOUND, "route_not_found",
                          "There is no such route. /openapi.yaml describes those that exist.");
    http_add_header(request->response, "Allow", allowed);
    return faced_fail(&request->error, FACED_INVALID, "method_not_allowed",
                      "This route takes only %s.", allowed);
}

static bool find_route(Request *request) {
    const char *method = request->http->method;
    for (const Route *route = request->dialect->routes; route->method; route++)
        if (strcmp(route->method, method) == 0 && match_path(route->path, request)) {
            request->route = route;
            request->response->route = route->path;
            return true;
        }
    return refuse_method(request);
}

static bool authorise(Request *request) {
    const Route *route = request->route;
    if (route->scope == SCOPE_PUBLIC)
        return true;
    if (!request->dialect->authenticate(request))
        return false;
    const char *collection = route->scope == SCOPE_ANY ? "" : request->collection;
    return access_allows(&request->key, route->role,
                         route->scope == SCOPE_SERVER ? NULL : collection, &request->error);
}

static bool admit(void *service, HttpRequest *http, HttpResponse *response) {
    Request *request = http->state;
    request->http = http;
    request->response = response;
    request->dialect = dialect_of(http);
    request->call = (Call){service, &request->key, .error = &request->error, .share = http->memory};
    if (find_route(request) && authorise(request)) {
        // The admin key of the settings has the position 0, and the owner 0 is whoever has no key.
        http->memory->owner = request->route->scope == SCOPE_PUBLIC ? 0 : request->key.position + 1;
        return true;
    }
    request->dialect->reply_error(response, &request->error);
    return false;
}

// A body can take long to arrive, and the answer must reflect all that was acknowledged meanwhile.
static bool catch_up(Request *request) {
    return request->route->scope == SCOPE_PUBLIC ||
           (mirror_refresh(request->call.service->mirror, &request->error) && authorise(request));
}

static bool open_gallery(Request *request) {
    if (request->route->scope != SCOPE_COLLECTION)
        return true;
    Mirror *mirror = request->call.service->mirror;
    // By id, a confined key cannot reach a new collection that has taken the name of its own.
    request->gallery =
        request->key.collection_id
            ? mirror_gallery_by_id(mirror, request->key.collection_id, &request->error)
            : mirror_gallery(mirror, request->collection, &request->error);
    return request->gallery;
}

static bool open_fields(Request *request) {
    HttpRequest http = *request->http;
    if (request->dialect->mend_query && !request->dialect->mend_query(request, &http))
        return false;
    return (request->fields = fields_open(&http, &request->error));
}

static void handle(void *service, HttpRequest *http, HttpResponse *response) {
    (void)service;
    Request *request = http->state;
    request->response = response;
    request->call.deadline = http->deadline;
    response->route = request->route->path;
    if (!catch_up(request) || !open_gallery(request) || !open_fields(request) ||
        !request->route->handle(request)) {
        faced_buffer_free(&response->body);
        request->dialect->reply_error(response, &request->error);
    }
    json_discard(&request->json);
    fields_close(request->fields);
    faced_buffer_free(&request->mended_query);
    gallery_release(request->gallery);
}

HttpHandler api_handler(Service *service) {
    return (HttpHandler){admit, handle, service, sizeof(Request)};
}
