// The commands that invite a person to add their own faces.
#include "server/base/text.h"
#include "server/cli/common/output.h"
#include "server/cli/manage/actions.h"

#include <nettle/base64.h>
#include <qrencode.h>
#include <unistd.h>

enum { QR_MARGIN = 4 };

static bool is_dark(const QRcode *code, int row, int column) {
    return row >= 0 && row < code->width && column >= 0 && column < code->width &&
           code->data[row * code->width + column] & 1;
}

// Two rows to a line, and black on white whatever the terminal's colours.
static bool draw_qr_code(const char *url, FacedError *error) {
    static const char *const blocks[2][2] = {{" ", "▄"}, {"▀", "█"}};
    QRcode *code = QRcode_encodeString8bit(url, 0, QR_ECLEVEL_L);
    if (!code)
        return faced_out_of_memory(error);
    for (int row = -QR_MARGIN; row < code->width + QR_MARGIN; row += 2) {
        fputs("\033[30;107m", stderr);
        for (int column = -QR_MARGIN; column < code->width + QR_MARGIN; column++)
            fputs(blocks[is_dark(code, row, column)][is_dark(code, row + 1, column)], stderr);
        fputs("\033[0m\n", stderr);
    }
    QRcode_free(code);
    return true;
}

static bool save_qr_code(const char *data_url, FILE *file, FacedError *error) {
    const char *comma = strchr(data_url, ','), *text = comma ? comma + 1 : "";
    FacedBuffer png = {0};
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    const bool ok =
        faced_buffer_reserve(&png, strlen(text) + 1, error) &&
        ((base64_decode_update(&decoder, &png.size, png.data, strlen(text), text) && png.size) ||
         faced_fail(error, FACED_INTERNAL, "bad_reply", "The reply holds no QR code."));
    if (ok)
        fwrite(png.data, 1, png.size, file);
    faced_buffer_free(&png);
    return ok;
}

static bool print_invitation(Remote *remote, const cJSON *invitation) {
    if (remote_flag(remote, "json"))
        return terminal_json(invitation, &remote->error);
    const char *url = member_text(invitation, "url");
    if (isatty(STDERR_FILENO) && *url && !draw_qr_code(url, &remote->error))
        return false;
    if (strncmp(url, "https:", strlen("https:")) != 0)
        terminal_line(stderr,
                      "A phone opens its camera only over HTTPS. Set the daemon's public_url "
                      "to the https:// address that phones reach it at.");
    terminal_line(stderr,
                  "With this link, %s can add %.0f faces until %s. It is shown only this once:",
                  member_text(invitation, "identity"), member_number(invitation, "faces_left"),
                  member_text(invitation, "expires_at"));
    terminal_line(stdout, "%s", url);
    return true;
}

static bool invite(Remote *remote) {
    if (cJSON_IsNull(member(remote->body, "expires_at")))
        return faced_fail(&remote->error, FACED_INVALID, "invalid_flag",
                          "An invitation must expire.");
    const char *path = remote_flag(remote, "qr-code");
    FacedError *error = &remote->error;
    Output output;
    if (path && !output_open(&output, path, remote_flag(remote, "force"), error))
        return false;
    cJSON *invitation;
    bool ok = remote_send(remote, about_person(remote, "POST", "invitations"), &invitation) &&
              print_invitation(remote, invitation);
    if (path) {
        ok = ok && save_qr_code(member_text(invitation, "qr_code"), output.file, error);
        ok = output_close(&output, ok, error);
    }
    cJSON_Delete(invitation);
    return ok;
}

static bool list_invitations(Remote *remote) {
    const char *columns[] = {"id", "created_at", "expires_at", "faces_left", "blocked", NULL};
    return print_array(remote, about_person(remote, "GET", "invitations"), "invitations", columns);
}

static bool revoke_invitations(Remote *remote) {
    return send_and_say(remote, about_person(remote, "DELETE", "invitations"),
                        "Revoked the invitations of %s.", remote->arguments[1]);
}

const RemoteCommand invitation_actions[] = {
    {
        .usage = "people invite COLLECTION NAME",
        .description = "Prints a link with which a person adds their own faces, alone on stdout, "
                       "and draws it\n"
                       "as a QR code on a terminal. Creates the person if need be.",
        .example = "faced people invite staff alice --expires 3d --qr-code alice.png",
        .flags =
            {
                {"expires", "TIME", "at this time, after this day, or in 8h, 7d (the default), ...",
                 FLAG_EXPIRY},
                {"faces", "N", "how many faces it may add (5)", FLAG_SENT},
                {"qr-code", "FILE", "also save the QR code as a PNG", FLAG_LOCAL},
                REPLACE_FLAG,
                JSON_FLAG,
            },
        .run = invite,
    },
    {
        .usage = "people invitations COLLECTION NAME",
        .description = "Lists a person's invitations. The daemon does not keep their links.",
        .example = "faced people invitations staff alice",
        .flags = {JSON_FLAG},
        .run = list_invitations,
    },
    {
        .usage = "people revoke COLLECTION NAME",
        .description = "Revokes all of a person's invitations. The faces that they added stay.",
        .example = "faced people revoke staff alice",
        .run = revoke_invitations,
    },
    {0},
};
