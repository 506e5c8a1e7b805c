// The JSON writer and the strict parser, against each other and against plain cJSON.
#include "core/base/common.h"
#include "core/base/random.h"
#include "server/base/text.h"
#include "server/http/json.h"
#include "server/request/document.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

static FacedError error;

static void assert_written(Json *json, const char *expected) {
    FacedBuffer text = {0};
    assert_true(json_finish(json, &text, &error));
    assert_string_equal((char *)text.data, expected);
    assert_int_equal(text.size, strlen(expected));
    faced_buffer_free(&text);
}

static void test_writer_spells_each_kind_of_value(void **state) {
    (void)state;
    Json json = {0};
    json_object(&json, NULL);
    json_text(&json, "a\"", "\\\n\xC3\xA9\xC3");
    json_array(&json, "b");
    json_end(&json);
    json_array(&json, "c");
    json_integer(&json, NULL, INT64_MIN);
    json_flag(&json, NULL, true);
    json_text(&json, NULL, NULL);
    const double numbers[] = {0.1f, 0.001, -2, -0.0, NAN, 1e300, 1e20};
    for (size_t i = 0; i < FACED_COUNT(numbers); i++)
        json_number(&json, NULL, numbers[i]);
    assert_written(&json, "{\"a\\\"\":\"\\\\\\u000a\xC3\xA9\xEF\xBF\xBD\",\"b\":[],\"c\":["
                          "-9223372036854775808,true,null,0.1,0.001,-2,0,null,null,1e+20]}");
}

static void test_every_float_reads_back_exactly(void **state) {
    (void)state;
    FacedRandom random = {2};
    for (int round = 0; round < 100000; round++) {
        float value =
            ldexpf((float)faced_random_normal(&random), (int)faced_random_below(&random, 140) - 70);
        Json json = {0};
        FacedBuffer text = {0};
        json_number(&json, NULL, value);
        assert_true(json_finish(&json, &text, &error));
        assert_true((float)strtod((char *)text.data, NULL) == value);
        faced_buffer_free(&text);
    }
}

static void test_writer_fails_past_its_depth(void **state) {
    (void)state;
    Json json = {0};
    FacedBuffer text = {0};
    for (int i = 0; i <= JSON_MAX_DEPTH; i++)
        json_array(&json, NULL);
    assert_false(json_finish(&json, &text, &error));
    assert_null(text.data);
}

// Lengths lie on both sides of the blocks in which the parser's scan passes over plain text.
static void random_text(FacedRandom *random, char *text) {
    static const char *const oddities[] = {"\"", "\\", "\n", "\xC3\xA9", ":", "\xF0\x9F\x99\x82"};
    size_t length = faced_random_below(random, 600), rarity = 1 + faced_random_below(random, 2000);
    for (char *end = text + length; text < end;)
        text = stpcpy(text, faced_random_below(random, rarity)
                                ? "x"
                                : oddities[faced_random_below(random, FACED_COUNT(oddities))]);
    *text = 0;
}

static void write_random_value(FacedRandom *random, Json *json, const char *key) {
    char text[1024];
    size_t kind = faced_random_below(random, json->depth < 4 ? 4 : 2);
    if (kind == 0) {
        json_number(json, key, faced_random_normal(random));
    } else if (kind == 1) {
        random_text(random, text);
        json_text(json, key, text);
    } else {
        (kind == 2 ? json_array : json_object)(json, key);
        for (size_t left = faced_random_below(random, 5); left; left--) {
            text[0] = (char)('0' + left);
            random_text(random, text + 1);
            write_random_value(random, json, kind == 2 ? NULL : text);
        }
        json_end(json);
    }
}

static void test_parser_agrees_with_cjson(void **state) {
    (void)state;
    FacedRandom random = {3};
    for (int round = 0; round < 1000; round++) {
        Json json = {0};
        FacedBuffer text = {0};
        write_random_value(&random, &json, NULL);
        assert_true(json_finish(&json, &text, &error));
        cJSON *expected = cJSON_Parse((char *)text.data);
        cJSON *parsed = document_parse(faced_buffer_bytes(&text), NULL, &error);
        assert_true(cJSON_Compare(parsed, expected, true));
        cJSON_Delete(parsed);
        cJSON_Delete(expected);
        faced_buffer_free(&text);
    }
}

static void test_syntax_error_is_placed_past_a_long_string(void **state) {
    (void)state;
    char text[1001];
    snprintf(text, sizeof text, "[\"%993s\",?1]", "x");
    assert_null(document_parse(text_bytes(text), NULL, &error));
    assert_non_null(strstr(error.message, "at byte 997"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_writer_spells_each_kind_of_value),
        cmocka_unit_test(test_every_float_reads_back_exactly),
        cmocka_unit_test(test_writer_fails_past_its_depth),
        cmocka_unit_test(test_parser_agrees_with_cjson),
        cmocka_unit_test(test_syntax_error_is_placed_past_a_long_string),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
