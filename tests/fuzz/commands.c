// What the commands read: a list of people, a camera's stream, and a camera's URL.
#include "server/base/text.h"
#include "server/cli/enroll/roster.h"
#include "server/cli/watch/source.h"
#include "server/cli/watch/splitter.h"
#include "tests/fuzz/fuzz.h"

static void seed_roster(void) {
    add_text_seed("\xEF\xBB\xBFid,Name,groups,enabled,expires,photo,Floor\r\n"
                  "007,\"Hopper, "
                  "Grace\",a;b,TRUE,2030-01-31,a.jpg,\"3\n4\"\r\n8,Zo\xC3\xAB,A,no,1/2/30,,\r\n");
    add_text_seed(
        "sep=;\nStaff\n\nFirst name;Surname;ID;Until\nJos\xE9;B;=\"01\";3 Jan 2030 6:30 PM +01\n");
    add_text_seed("First name,Last name,Photo,Floor\na,b,1.jpg\nc\na,b,2.jpg,3\n");
}

static void run_roster(FacedBytes input) {
    Roster roster = {0};
    FacedError error;
    const RosterOptions options = {.order = (DateOrder)(input.size % 3)};
    if (!roster_read(input, &options, &roster, &error))
        require_explained(&error);
    else
        for (size_t i = 0, found; !roster.problem_count && i < roster.count; i++) {
            const char *name = roster.people[i].name;
            require(*name && text_valid(text_bytes(name)));
            require(lookup_find(&roster.names, name, &found) == MATCH_EXACT && found == i);
        }
    roster_free(&roster);
}

static void seed_splitter(void) {
    static const char stream[] =
        "--a\r\n\r\n\xFF\xD8\xFF\xE1\0\6\xFF\xD8\xFF\xD9\xFF\xDA\0\2a\xFF\0\xFF\xD0\xFF\xD9"
        "\r\n\xFF\xD8\xFF\xDA\0\2b\xFF\xD8\xFF\xFF\xDA\0\2\xFF\xD9";
    add_seed((FacedBytes){(const uint8_t *)stream, sizeof stream - 1});
}

static void split(FacedBytes input, size_t step, FacedBuffer *files) {
    Splitter splitter = {0};
    FacedError error;
    for (size_t at = 0; at < input.size; at += step) {
        require(splitter_add(
            &splitter, (FacedBytes){input.data + at, FACED_MIN(step, input.size - at)}, &error));
        for (FacedBytes file; splitter_next(&splitter, &file);) {
            require(file.size > 4 && file.data[0] == 0xff && file.data[1] == 0xd8);
            require(faced_buffer_append(files, file.data, file.size, &error));
        }
    }
    FacedBytes last;
    if (splitter_last(&splitter, &last))
        require(last.data[1] == 0xd8 && faced_buffer_append(files, last.data, last.size, &error));
    splitter_free(&splitter);
}

// How the network cuts a stream makes no difference.
static void run_splitter(FacedBytes input) {
    FacedBuffer whole = {0}, pieces = {0};
    split(input, input.size, &whole);
    split(input, 1 + input.size % 5, &pieces);
    require(whole.size == pieces.size &&
            (!whole.size || memcmp(whole.data, pieces.data, whole.size) == 0));
    faced_buffer_free(&whole);
    faced_buffer_free(&pieces);
}

static void seed_source(void) {
    add_text_seed("rtsp://admin:p%40ss@[::1]:554/a?b=c");
    add_text_seed("HTTP://admin@camera/snap.jpg");
    add_text_seed("file:///a%20b.mp4");
    add_text_seed("films/\xC3\xA9.mp4");
}

static void run_source(FacedBytes input) {
    char *text = copy_input(input);
    Source source;
    FacedError error;
    if (!source_parse(text, input.size % 2 ? "a secret" : NULL, &source, &error)) {
        require_explained(&error);
    } else if (source.kind != SOURCE_FILE) {
        char *url = source_whole_url(&source);
        require(url && !strchr(url, '\n') && text_valid(text_bytes(source.name)));
        source_hide(&source, url);
        require(!strchr(url, '@'));
        free(url);
    }
    free(text);
}

const FuzzTarget roster_target = {"roster", seed_roster, run_roster};
const FuzzTarget splitter_target = {"splitter", seed_splitter, run_splitter};
const FuzzTarget source_target = {"source", seed_source, run_source};
