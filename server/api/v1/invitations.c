// The routes by which an admin invites a person, and those that the invitation's page calls.
#include "server/service/invitations.h"
#include "server/api/v1/inputs.h"
#include "server/api/v1/records.h"
#include "server/api/v1/routes.h"

#include <qrencode.h>
#include <string.h>
#include <time.h>

enum { URL_SIZE = 512, QR_MARGIN = 4, QR_SCALE = 8 };

// The key goes after the #, which browsers send to no server and so to no log.
static void write_url(const Request *request, const IdText *secret, char url[URL_SIZE]) {
    const HttpRequest *http = request->http;
    const char *base = service_public_url(&request->call), *scheme = "";
    if (!base) {
        const char *forwarded = http_header(http, "X-Forwarded-Proto");
        const bool secure = http->secure || (forwarded && strcmp(forwarded, "https") == 0);
        scheme = secure ? "https://" : "http://";
        base = http_header(http, "Host");
    }
    size_t length = base ? strnlen(base, MAX_PUBLIC_URL) : 0;
    length -= length && base[length - 1] == '/';
    snprintf(url, URL_SIZE, "%s%.*s/invite#%s", scheme, (int)length, base ? base : "",
             secret->text);
}

static bool draw_qr_code(const char *text, FacedBuffer *png, FacedError *error) {
    QRcode *code = QRcode_encodeString8bit(text, 0, QR_ECLEVEL_M);
    if (!code)
        return faced_out_of_memory(error);
    const int side = (code->width + 2 * QR_MARGIN) * QR_SCALE;
    FacedImage image = {0};
    bool ok = faced_image_allocate(&image, side, side, 1, error);
    for (int i = 0; ok && i < side * side; i++) {
        const int row = i / side / QR_SCALE - QR_MARGIN, column = i % side / QR_SCALE - QR_MARGIN;
        const bool inside = row >= 0 && row < code->width && column >= 0 && column < code->width;
        image.pixels[i] = inside && code->data[row * code->width + column] & 1 ? 0 : 255;
    }
    ok = ok && faced_image_encode_png(&image, png, error);
    faced_image_free(&image);
    QRcode_free(code);
    return ok;
}

bool post_invitation(Request *request) {
    const int64_t now = time(NULL);
    int64_t expires_at = now + (int64_t)DEFAULT_INVITATION_DAYS * SECONDS_PER_DAY;
    int faces = DEFAULT_INVITED_FACES;
    fields_time(request->fields, "expires_at", &expires_at);
    fields_integer(request->fields, "faces", 1, MAX_INVITED_FACES, &faces);
    PersonName name;
    if (!fields_done(request->fields) ||
        !person_name_parse(request->argument, &name, &request->error))
        return false;
    if (expires_at <= now || expires_at > now + (int64_t)MAX_INVITATION_DAYS * SECONDS_PER_DAY)
        return faced_fail(&request->error, FACED_INVALID, "invalid_field",
                          "An invitation must expire within the next %d days.",
                          MAX_INVITATION_DAYS);
    Invitation invitation = {.key.expires_at = expires_at, .faces_left = faces};
    IdText secret;
    if (!invitation_create(&request->call, &name, &invitation, &secret))
        return false;

    char url[URL_SIZE];
    write_url(request, &secret, url);
    FacedBuffer png = {0};
    const bool ok = draw_qr_code(url, &png, &request->error);
    Json *json = &request->json;
    json_object(json, NULL);
    json_text(json, "key", secret.text);
    json_text(json, "url", url);
    json_text(json, "identity", name.text);
    write_invitation_members(json, &invitation);
    if (ok)
        json_file(json, "qr_code", "image/png", faced_buffer_bytes(&png));
    faced_buffer_free(&png);
    return ok && reply_json(request, 201);
}

bool list_invitations(Request *request) {
    json_object(&request->json, NULL);
    json_array(&request->json, "invitations");
    PersonName name;
    return read_path_name(request, &name) &&
           invitations_list(&request->call, &name, write_invitation, &request->json) &&
           reply_json(request, 200);
}

bool delete_invitations(Request *request) {
    PersonName name;
    return read_path_name(request, &name) && invitations_revoke(&request->call, &name) &&
           reply_empty(request);
}

bool get_own_invitation(Request *request) {
    const Call *call = &request->call;
    InvitationStatus status;
    if (!fields_done(request->fields) || !invitation_status(call, &status))
        return false;
    Json *json = &request->json;
    json_object(json, NULL);
    write_invitation_members(json, &status.invitation);
    json_text(json, "collection", call->key.collection);
    json_text(json, "input", faced_input_names[collection_recipe(call)->input]);
    json_text(json, "identity", status.identity);
    write_optional(json, "display_name", status.display_name);
    json_text(json, "consent_text", status.consent_text);
    json_flag(json, "consented", status.consented);
    return reply_json(request, 200);
}

bool post_consent(Request *request) {
    const char *text = "";
    fields_require(request->fields, "text");
    fields_text(request->fields, "text", &text);
    return fields_done(request->fields) && invitation_consent(&request->call, text) &&
           reply_empty(request);
}

bool post_advice(Request *request) {
    static const char *const flaws[] = {
        [FACED_FLAW_BLURRED] = "blurred",         [FACED_FLAW_DARK] = "dark",
        [FACED_FLAW_OVEREXPOSED] = "overexposed", [FACED_FLAW_TURNED_AWAY] = "turned_away",
        [FACED_FLAW_CUT_OFF] = "cut_off",         [FACED_FLAW_COVERED] = "covered"};
    const FacedBytes file = read_input(request->fields, collection_recipe(&request->call));
    Advice advice;
    if (!fields_done(request->fields) || !invitation_advise(&request->call, file, &advice))
        return false;
    Json *json = &request->json;
    json_object(json, NULL);
    json_flag(json, "ready", !advice.refusal.code);
    write_quality(json, &advice.quality);
    if (advice.refusal.code) {
        json_text(json, "reason", advice.refusal.code);
        json_text(json, "message", advice.refusal.message);
    }
    if (faced_quality_is_poor(&advice.quality))
        json_text(json, "flaw", flaws[advice.quality.flaw]);
    return reply_json(request, 200);
}
