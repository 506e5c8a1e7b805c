// Our decoder against Nettle's encoder, in every spelling that clients use.
#include "core/base/random.h"
#include "server/base/text.h"
#include "server/request/base64.h"

#include <ctype.h>
#include <nettle/base64.h>
#include <stdlib.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

enum { MAX_SIZE = 300, MAX_TEXT = 2048 };

// The destination has exactly the promised room, so that a sanitizer sees any write past it.
static bool decode(FacedBytes text, uint8_t *decoded, size_t *size) {
    uint8_t *room = malloc(base64_room(text.size));
    bool ok = base64_decode(text, room, size);
    if (ok)
        memcpy(decoded, room, *size);
    free(room);
    return ok;
}

static void spell(FacedRandom *random, FacedBytes data, char *text) {
    char plain[MAX_TEXT] = {0};
    base64_encode_raw(plain, data.size, data.data);
    bool url_safe = faced_random_below(random, 2), padded = faced_random_below(random, 2);
    size_t line = faced_random_below(random, 2) ? MAX_TEXT : 1 + faced_random_below(random, 80);
    text = stpcpy(text, faced_random_below(random, 2) ? "data:image/jpeg;base64," : "");
    for (size_t i = 0; plain[i] && (padded || plain[i] != '='); i++) {
        *text++ = !url_safe ? plain[i] : plain[i] == '+' ? '-' : plain[i] == '/' ? '_' : plain[i];
        if (i % line == line - 1)
            text = stpcpy(text, line % 2 ? "\r\n" : "\n");
    }
    *text = 0;
}

static void test_every_spelling_gives_the_same_bytes(void **state) {
    (void)state;
    FacedRandom random = {1};
    for (int round = 0; round < 5000; round++) {
        uint8_t data[MAX_SIZE], decoded[MAX_TEXT];
        size_t size = faced_random_below(&random, MAX_SIZE), decoded_size;
        for (size_t i = 0; i < size; i++)
            data[i] = (uint8_t)faced_random_next(&random);
        char text[MAX_TEXT];
        spell(&random, (FacedBytes){data, size}, text);
        assert_true(decode(text_bytes(text), decoded, &decoded_size));
        assert_int_equal(decoded_size, size);
        assert_memory_equal(decoded, data, size);
    }
}

// The text is long enough for both the groups of four and the ending.
static void test_every_foreign_byte_is_found_where_it_stands(void **state) {
    (void)state;
    uint8_t text[79], decoded[MAX_TEXT];
    for (int byte = 0; byte < 256; byte++)
        for (size_t at = 0; at < sizeof text && byte != '='; at++) {
            memset(text, 'Q', sizeof text);
            text[at] = (uint8_t)byte;
            size_t size;
            bool allowed = isalnum(byte) || (byte && strchr("+/-_ \t\r\n", byte));
            assert_int_equal(decode((FacedBytes){text, sizeof text}, decoded, &size), allowed);
            if (!allowed)
                assert_int_equal(size, at);
        }
}

static void test_a_lone_last_character_and_text_after_padding_are_refused(void **state) {
    (void)state;
    uint8_t decoded[MAX_TEXT];
    size_t size;
    assert_false(decode(text_bytes("QUJDR"), decoded, &size));
    assert_false(decode(text_bytes("QQ==QQ=="), decoded, &size));
    assert_false(decode(text_bytes("https://example.com/a.jpg"), decoded, &size));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_spelling_gives_the_same_bytes),
        cmocka_unit_test(test_every_foreign_byte_is_found_where_it_stands),
        cmocka_unit_test(test_a_lone_last_character_and_text_after_padding_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
