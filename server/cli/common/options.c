#include "server/cli/common/options.h"

#include "server/base/text.h"

#include <stdio.h>

#define AT(member) offsetof(FacedTrainOptions, member)

const TrainOption train_options[] = {
    {"dims", "N|ROWSxCOLUMNS", "the size of the features", OPTION_DIMS, AT(dims)},
    {"pca-dims", "N", "dimensions that a first step of PCA keeps", OPTION_COUNT, AT(pca_dims)},
    {"iterations", "N", "for the iterative methods", OPTION_COUNT, AT(iterations)},
    {"ridge", "NUMBER", "regularises the within-class scatter", OPTION_NUMBER, AT(ridge)},
    {"whiten", "yes|no", "whiten the features within classes", OPTION_SWITCH, AT(whiten)},
    {"alpha", "NUMBER", "for lica: the tolerance in finding endmembers", OPTION_NUMBER, AT(alpha)},
    {"pca", "yes|no", "for lica: reduce by PCA first", OPTION_SWITCH, AT(pca)},
    {"unmixing", "pinv|fcls", "for lica: how a face is unmixed", OPTION_UNMIXING, AT(unmixing)},
    {0},
};

FieldName field_name(const char *flag) {
    FieldName field = {0};
    for (size_t i = 0; flag[i] && i + 1 < sizeof field.text; i++)
        field.text[i] = flag[i] == '-' ? '_' : flag[i];
    return field;
}

static bool parse_count(const char *text, int *count) {
    int64_t value;
    if (!text_to_integer(text, &value) || value < 1 || value > MAX_DIMS)
        return false;
    *count = (int)value;
    return true;
}

bool parse_dims(const char *text, int dims[2]) {
    const char *cross = strchrnul(text, 'x');
    char first[32];
    dims[0] = dims[1] = 0;
    return snprintf(first, sizeof first, "%.*s", (int)(cross - text), text) < (int)sizeof first &&
           parse_count(first, &dims[0]) && (!*cross || parse_count(cross + 1, &dims[1]));
}

static bool set_option(const TrainOption *option, const char *value, FacedTrainOptions *options) {
    if (!value && option->type != OPTION_SWITCH)
        return false;
    void *member = (char *)options + option->offset;
    switch (option->type) {
    case OPTION_DIMS:
        return parse_dims(value, member);
    case OPTION_COUNT:
        return parse_count(value, member);
    case OPTION_NUMBER:
        return text_to_number(value, member);
    case OPTION_SWITCH:
        return text_to_flag(value ? value : "true", member);
    default:
        return text_to_choice(value, faced_unmixing_names, member);
    }
}

bool train_option_parse(const char *text, FacedTrainOptions *options, FacedError *error) {
    const size_t length = strcspn(text, "=");
    const char *value = text[length] ? text + length + 1 : NULL;
    char known[256] = "";
    for (const TrainOption *option = train_options; option->flag; option++) {
        FieldName name = field_name(option->flag);
        bool named = strlen(name.text) == length && strncmp(name.text, text, length) == 0;
        if (named && set_option(option, value, options))
            return true;
        snprintf(strchr(known, '\0'), sizeof known - strlen(known), "%s%s=%s", *known ? ", " : "",
                 name.text, option->placeholder);
    }
    return faced_fail(error, FACED_INVALID, "invalid_options",
                      "Cannot read the option \"%s\". Use %s.", text, known);
}
