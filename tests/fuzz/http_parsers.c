// What reads a request's URL and body.
#include "server/base/text.h"
#include "server/http/json.h"
#include "server/http/url.h"
#include "server/request/base64.h"
#include "server/request/document.h"
#include "server/request/fields.h"
#include "server/request/multipart.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <math.h>
#include <nettle/base64.h>

#define BASE64 "AACAPwAAAEAAAEBAAACAQAAAoEAAAMBA"
#define FOUR(text) text text text text
#define PART(name, content)                                                                        \
    "--b\r\nContent-Disposition: form-data; name=" name "\r\n\r\n" content "\r\n"
#define PARTS PART("\"image\"; filename=\"a;b\"", BASE64) PART("pair", "3x4") "--b--\r\n"

static void seed_base64(void) {
    add_text_seed(FOUR(BASE64) "QQ==");
    add_text_seed("data:image/png;base64," BASE64 "\r\n-_-_" BASE64 "QUI");
}

// What Nettle decodes, ours must too, unless it has a rarer kind of white space.
static void run_base64(FacedBytes input) {
    uint8_t *ours = malloc(base64_room(input.size)), *theirs = malloc(input.size + 1);
    size_t size, their_size;
    bool decoded = base64_decode(input, ours, &size);
    require(size <= input.size);
    struct base64_decode_ctx nettle;
    base64_decode_init(&nettle);
    if (base64_decode_update(&nettle, &their_size, theirs, input.size, (const char *)input.data) &&
        base64_decode_final(&nettle) && BASE64_ENCODE_RAW_LENGTH(their_size) == input.size)
        require(decoded ? size == their_size && memcmp(ours, theirs, size) == 0
                        : size < input.size && isspace(input.data[size]));
    free(ours);
    free(theirs);
}

static void seed_json(void) {
    add_text_seed(
        "\xEF\xBB\xBF{\"a\":[1,-2.5e3,true,null,{}],\"b\":\"\\u00e9\\ud83d\\ude42\\n\xC3\xA9\"}");
    add_text_seed("{\"" FOUR(FOUR(BASE64)) "\" :[\"" FOUR(FOUR(BASE64)) "\",\"x\"]}");
}

static int depth_of(const cJSON *value) {
    int deepest = 0;
    for (const cJSON *child = value->child; child; child = child->next) {
        int depth = depth_of(child);
        deepest = FACED_MAX(deepest, depth);
    }
    return deepest + (cJSON_IsArray(value) || cJSON_IsObject(value));
}

// What is accepted must be text, and within the limit on nesting.
static void run_json(FacedBytes input) {
    char *text = copy_input(input);
    FacedError error;
    cJSON *root = document_parse((FacedBytes){(uint8_t *)text, input.size}, NULL, &error);
    free(text); // the tree must not point into it
    if (!root) {
        require_explained(&error);
        return;
    }
    char *printed = cJSON_PrintUnformatted(root);
    require(text_valid(input) && text_valid(text_bytes(printed)) && depth_of(root) <= 32);
    cJSON_free(printed);
    cJSON_Delete(root);
}

static void seed_multipart(void) {
    add_text_seed(PARTS);
    add_text_seed("preamble\r\n" PARTS "epilogue");
    add_text_seed("--b--\r\n");
}

static bool lies_within(FacedBytes part, FacedBytes whole) {
    return part.data >= whole.data && part.data + part.size <= whole.data + whole.size;
}

// Fields write a NUL after a part's name and content, so the reader must have passed both.
static void run_multipart(FacedBytes input) {
    Multipart reader;
    MultipartPart part;
    FacedError error;
    bool ok = multipart_open(&reader, input, &error);
    while (ok && !reader.ended && (ok = multipart_next(&reader, &part, &error))) {
        FacedBytes passed = {input.data, (size_t)(reader.rest.data - input.data) - 1};
        require(lies_within(reader.rest, input) && lies_within(part.content, passed));
        require(lies_within(part.name, passed) &&
                part.name.data + part.name.size < part.content.data);
    }
    if (!ok)
        require_explained(&error);
}

static void seed_url(void) {
    add_text_seed("/v1/collections/c/identities/Jos%C3%A9%2F+/?&a=b+c%2B&d&e=50%");
    add_text_seed("http://faced:8080/a//b?c=?");
}

static void run_url(FacedBytes input) {
    char *target = copy_input(input);
    HttpParameter query[URL_MAX_PARAMETERS];
    HttpRequest request = {0};
    FacedError error;
    if (!url_parse_target(target, query, &request, &error))
        require_explained(&error);
    for (size_t i = 0; i < request.segment_count; i++)
        require(text_valid(text_bytes(request.segments[i])));
    for (size_t i = 0; i < request.query_count; i++)
        require(text_valid(text_bytes(query[i].name)) && text_valid(text_bytes(query[i].value)));
    free(target);
}

// The input is a line for the Content-Type, and then the body. Gives the line, to be freed.
static char *take_line(FacedBytes *input) {
    const uint8_t *end = memchr(input->data, '\n', input->size);
    size_t size = end ? (size_t)(end + 1 - input->data) : 0;
    char *line = copy_input((FacedBytes){input->data, size ? size - 1 : 0});
    *input = (FacedBytes){input->data + size, input->size - size};
    return line;
}

static void seed_fields(void) {
    add_text_seed("\n" PARTS);
    add_text_seed("multipart/form-data; boundary=b\npreamble\r\n" PART("matrix", BASE64)
                      PART("empty", "") PARTS);
    add_text_seed("application/json\n{\"text\":\"a\",\"flag\":true,\"integer\":3,\"number\":0.5,"
                  "\"choice\":\"a\",\"pair\":[1,2],\"image\":\"QQ\",\"matrix\":[[1,2,3],[4,5,6]]}");
    add_text_seed("\ntext=a&flag=on&integer=3&number=.5&choice=b&pair=1,2&matrix=" BASE64);
    add_text_seed("application/octet-stream\n\1\2\3\4abcdefghijklmnopqrst");
}

static void read_every_kind(Fields *fields) {
    const char *text;
    bool flag;
    int integers[2];
    double number;
    FacedBytes bytes;
    if (fields_text(fields, "text", &text))
        require(text_valid(text_bytes(text)));
    fields_empty(fields, "empty");
    fields_flag(fields, "flag", &flag);
    if (fields_integer(fields, "integer", 1, 9, integers))
        require(*integers >= 1 && *integers <= 9);
    if (fields_number(fields, "number", 0, 1, &number))
        require(number >= 0 && number <= 1);
    fields_choice(fields, "choice", (const char *const[]){"a", "b", NULL}, integers);
    fields_pair(fields, "pair", 1, 9, integers);
    if (fields_file(fields, "image", &bytes))
        free(copy_input(bytes));
    if (fields_matrix(fields, "matrix", (FacedShape){2, 3}, &bytes))
        for (size_t i = 0; i < 6; i++)
            require(isfinite(((const float *)bytes.data)[i]));
}

// Whatever a message quotes from the body, the reply that carries it must be valid JSON.
static void require_sendable(const FacedError *error) {
    require_explained(error);
    HttpResponse response = {0};
    http_reply_error(&response, error);
    FacedError unexpected;
    cJSON *reply = document_parse(faced_buffer_bytes(&response.body), NULL, &unexpected);
    require(reply);
    cJSON_Delete(reply);
    faced_buffer_free(&response.body);
}

static void run_fields(FacedBytes input) {
    char *content_type = take_line(&input);
    FacedBuffer body = {(uint8_t *)copy_input(input), input.size, input.size + 1};
    HttpRequest request = {.content_type = content_type, .body = &body};
    FacedError error;
    Fields *fields = fields_open(&request, &error);
    if (fields)
        read_every_kind(fields);
    if (!fields || !fields_done(fields))
        require_sendable(&error);
    fields_close(fields);
    faced_buffer_free(&body);
    free(content_type);
}

const FuzzTarget base64_target = {"base64", seed_base64, run_base64};
const FuzzTarget json_target = {"json", seed_json, run_json};
const FuzzTarget multipart_target = {"multipart", seed_multipart, run_multipart};
const FuzzTarget url_target = {"url", seed_url, run_url};
const FuzzTarget fields_target = {"fields", seed_fields, run_fields};
