#include "server/api/api.h"

#include "server/api/compreface/routes.h"
#include "server/api/v1/routes.h"

#include <string.h>

// Also points the request at the path's {collection} and its other {name}.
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

static bool find_route(Request *request) {
    const Route *route;
    for (route = request->api->routes; route->method; route++)
        if (strcmp(route->method, request->http->method) == 0 && match_path(route->path, request)) {
            request->route = route;
            request->response->route = route->path;
            return true;
        }
    char *allowed = request->allowed_methods;
    for (route = request->api->routes; route->method; route++) {
        size_t used = strlen(allowed);
        if (match_path(route->path, request) && !strstr(allowed, route->method))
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

static bool authorise(Request *request) {
    const Route *route = request->route;
    if (route->scope == SCOPE_PUBLIC)
        return true;
    if (!request->api->authenticate(request))
        return false;
    const bool invited = request->call.key.invitee;
    if (route->scope == SCOPE_INVITATION)
        return invited || faced_fail(&request->error, FACED_FORBIDDEN, "forbidden",
                                     "This needs the key of an invitation.");
    if (invited && route->scope != SCOPE_ENROLMENT)
        return faced_fail(&request->error, FACED_FORBIDDEN, "forbidden",
                          "An invitation only adds faces to one person. Open its link.");
    const char *collection = route->scope == SCOPE_ANY ? "" : request->collection;
    return access_allows(&request->call.key, route->role,
                         route->scope == SCOPE_SERVER ? NULL : collection, &request->error);
}

// Runs when the headers have come, so that no body is read for a client without a key.
static bool admit(void *service, HttpRequest *http, HttpResponse *response) {
    Request *request = http->state;
    request->http = http;
    request->response = response;
    request->api = http->segment_count > 0 && strcmp(http->segments[0], "api") == 0
                       ? &compreface_api
                       : &v1_api;
    request->call = (Call){.service = service, .error = &request->error, .share = http->memory};
    if (find_route(request) && authorise(request)) {
        // The admin key of the settings has the position 0, and the owner 0 is whoever has no key.
        http->memory->owner =
            request->route->scope == SCOPE_PUBLIC ? 0 : request->call.key.position + 1;
        return true;
    }
    request->api->reply_error(response, &request->error);
    return false;
}

static bool open_request(Request *request) {
    // A body can take long to arrive. Meanwhile writes may have been made, or the key revoked.
    const Scope scope = request->route->scope;
    if (scope != SCOPE_PUBLIC && !(call_refresh(&request->call) && authorise(request)))
        return false;
    const bool opens =
        scope == SCOPE_COLLECTION || scope == SCOPE_ENROLMENT || scope == SCOPE_INVITATION;
    if (opens && !call_open(&request->call, request->collection))
        return false;
    HttpRequest http = *request->http;
    if (request->api->mend_query && !request->api->mend_query(request, &http))
        return false;
    return (request->fields = fields_open(&http, &request->error));
}

static void handle(void *service, HttpRequest *http, HttpResponse *response) {
    (void)service;
    Request *request = http->state;
    request->response = response;
    request->call.deadline = http->deadline;
    response->route = request->route->path;
    if (!open_request(request) || !request->route->handle(request)) {
        faced_buffer_free(&response->body);
        request->api->reply_error(response, &request->error);
    }
    json_discard(&request->json);
    fields_close(request->fields);
    faced_buffer_free(&request->mended_query);
    call_close(&request->call);
}

HttpHandler api_handler(Service *service) {
    return (HttpHandler){admit, handle, service, sizeof(Request)};
}
