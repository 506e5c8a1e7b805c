#include "server/api/v1/routes.h"

#include <string.h>
#include <strings.h>

#define COLLECTION "/v1/collections/{collection}"
#define PERSON COLLECTION "/identities/{name}"

static const Route routes[] = {
    {"POST", COLLECTION "/identify", SCOPE_COLLECTION, ROLE_IDENTIFY, post_identify},
    {"POST", COLLECTION "/verify", SCOPE_COLLECTION, ROLE_IDENTIFY, post_verify},
    {"POST", "/v1/compare", SCOPE_ANY, ROLE_IDENTIFY, post_compare},
    {"POST", "/v1/detect", SCOPE_ANY, ROLE_IDENTIFY, post_detect},

    {"POST", COLLECTION "/faces", SCOPE_ENROLMENT, ROLE_ENROLL, post_face},
    {"POST", COLLECTION "/faces/batch", SCOPE_COLLECTION, ROLE_ENROLL, post_batch},
    {"GET", COLLECTION "/faces", SCOPE_COLLECTION, ROLE_ADMIN, list_faces},
    {"GET", COLLECTION "/faces/{id}", SCOPE_COLLECTION, ROLE_ADMIN, get_face},
    {"PATCH", COLLECTION "/faces/{id}", SCOPE_COLLECTION, ROLE_ADMIN, patch_face},
    {"DELETE", COLLECTION "/faces/{id}", SCOPE_COLLECTION, ROLE_ADMIN, delete_face},
    {"GET", COLLECTION "/faces/{id}/image", SCOPE_COLLECTION, ROLE_ADMIN, get_face_image},
    {"GET", COLLECTION "/conflicts", SCOPE_COLLECTION, ROLE_ADMIN, list_conflicts},

    {"GET", COLLECTION "/identities", SCOPE_COLLECTION, ROLE_ADMIN, list_identities},
    {"PUT", PERSON, SCOPE_COLLECTION, ROLE_ADMIN, put_identity},
    {"GET", PERSON, SCOPE_COLLECTION, ROLE_ADMIN, get_identity},
    {"PATCH", PERSON, SCOPE_COLLECTION, ROLE_ADMIN, patch_identity},
    {"DELETE", PERSON, SCOPE_COLLECTION, ROLE_ADMIN, delete_identity},
    {"GET", PERSON "/export", SCOPE_COLLECTION, ROLE_ADMIN, get_export},
    {"GET", COLLECTION "/groups", SCOPE_COLLECTION, ROLE_ADMIN, list_groups},

    {"POST", PERSON "/invitations", SCOPE_COLLECTION, ROLE_ADMIN, post_invitation},
    {"GET", PERSON "/invitations", SCOPE_COLLECTION, ROLE_ADMIN, list_invitations},
    {"DELETE", PERSON "/invitations", SCOPE_COLLECTION, ROLE_ADMIN, delete_invitations},
    {"GET", "/v1/invitation", SCOPE_INVITATION, ROLE_IDENTIFY, get_own_invitation},
    {"POST", "/v1/invitation/consent", SCOPE_INVITATION, ROLE_IDENTIFY, post_consent},
    {"POST", "/v1/invitation/advice", SCOPE_INVITATION, ROLE_IDENTIFY, post_advice},

    {"GET", COLLECTION "/sightings", SCOPE_COLLECTION, ROLE_ADMIN, list_sightings},
    {"GET", COLLECTION "/sightings/stream", SCOPE_COLLECTION, ROLE_ADMIN, stream_sightings},
    {"GET", COLLECTION "/sightings/{id}", SCOPE_COLLECTION, ROLE_ADMIN, get_sighting},
    {"DELETE", COLLECTION "/sightings/{id}", SCOPE_COLLECTION, ROLE_ADMIN, delete_sighting},
    {"GET", COLLECTION "/sightings/{id}/image", SCOPE_COLLECTION, ROLE_ADMIN, get_sighting_image},
    {"POST", COLLECTION "/sightings/{id}/enroll", SCOPE_COLLECTION, ROLE_ADMIN,
     post_sighting_enrolment},
    {"GET", COLLECTION "/sources", SCOPE_COLLECTION, ROLE_ADMIN, list_sources},
    {"GET", COLLECTION "/strangers", SCOPE_COLLECTION, ROLE_ADMIN, list_strangers},

    {"GET", "/v1/receivers", SCOPE_SERVER, ROLE_ADMIN, list_receivers},
    {"POST", "/v1/receivers", SCOPE_SERVER, ROLE_ADMIN, post_receiver},
    {"GET", "/v1/receivers/{id}", SCOPE_SERVER, ROLE_ADMIN, get_receiver},
    {"PATCH", "/v1/receivers/{id}", SCOPE_SERVER, ROLE_ADMIN, patch_receiver},
    {"DELETE", "/v1/receivers/{id}", SCOPE_SERVER, ROLE_ADMIN, delete_receiver},
    {"POST", "/v1/receivers/{id}/test", SCOPE_SERVER, ROLE_ADMIN, post_receiver_test},

    {"POST", COLLECTION "/train", SCOPE_COLLECTION, ROLE_ADMIN, post_train},
    {"POST", COLLECTION "/preview", SCOPE_COLLECTION, ROLE_ADMIN, post_preview},
    {"GET", COLLECTION "/model", SCOPE_COLLECTION, ROLE_ADMIN, get_model},
    {"GET", COLLECTION "/model/bases/{index}", SCOPE_COLLECTION, ROLE_ADMIN, get_basis},

    {"GET", "/v1/collections", SCOPE_ANY, ROLE_ADMIN, list_collections},
    {"PUT", COLLECTION, SCOPE_NEW_COLLECTION, ROLE_ADMIN, put_collection},
    {"GET", COLLECTION, SCOPE_COLLECTION, ROLE_ADMIN, get_collection},
    {"PATCH", COLLECTION, SCOPE_COLLECTION, ROLE_ADMIN, patch_collection},
    {"DELETE", COLLECTION, SCOPE_COLLECTION, ROLE_ADMIN, delete_collection},

    {"GET", "/v1/key", SCOPE_ANY, ROLE_IDENTIFY, get_own_key},
    {"GET", "/v1/keys", SCOPE_ANY, ROLE_ADMIN, list_keys},
    {"POST", "/v1/keys", SCOPE_ANY, ROLE_ADMIN, post_key},
    {"DELETE", "/v1/keys/{id}", SCOPE_ANY, ROLE_ADMIN, delete_key},
    {"GET", "/v1/audit", SCOPE_ANY, ROLE_ADMIN, list_audit},
    {"GET", "/v1/backup", SCOPE_SERVER, ROLE_ADMIN, get_backup},
    {"GET", "/metrics", SCOPE_SERVER, ROLE_ADMIN, get_metrics},

    {"GET", "/healthz", SCOPE_PUBLIC, ROLE_IDENTIFY, get_health},
    {"GET", "/readyz", SCOPE_PUBLIC, ROLE_IDENTIFY, get_readiness},
    {"GET", "/openapi.yaml", SCOPE_PUBLIC, ROLE_IDENTIFY, get_specification},
    {"GET", "/", SCOPE_PUBLIC, ROLE_IDENTIFY, get_console},
    {"GET", "/invite", SCOPE_PUBLIC, ROLE_IDENTIFY, get_invitation_page},
    {"GET", "/console/{file}", SCOPE_PUBLIC, ROLE_IDENTIFY, get_console},
    {0},
};

static bool authenticate(Request *request) {
    static const char scheme[] = "Bearer ";
    const char *header = http_header(request->http, "Authorization");
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return faced_fail(
            &request->error, FACED_UNAUTHENTICATED, "missing_key",
            "Send a key in the header \"Authorization: Bearer KEY\". The first one is "
            "in the file admin.key of the server's data folder.");
    const char *secret = header + strlen(scheme);
    return call_authenticate(&request->call, secret + strspn(secret, " "), request->http->client);
}

static void reply_error(HttpResponse *response, const FacedError *error) {
    http_reply_error(response, error);
    if (strcmp(error->code, "method_not_allowed") == 0)
        response->status = 405;
}

const Api v1_api = {.routes = routes, .authenticate = authenticate, .reply_error = reply_error};
