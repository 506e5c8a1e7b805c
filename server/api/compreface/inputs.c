#include "server/api/compreface/inputs.h"

#include <limits.h>
#include <math.h>
#include <string.h>

// Our default confidence becomes 0.8, and 0.9, which is usual for a clear face, becomes 0.99.
static const double OUR_PIVOT = 0.7, THEIR_PIVOT = 0.8, STEEPNESS = 2.5;
// Below this our detector reports mostly noise.
static const double LEAST_CONFIDENCE = 0.5;

static double odds(double probability) {
    return probability / (1 - probability);
}

// A straight line through the two pivots, in log-odds.
static double rescale(double value, double from, double to, double steepness) {
    return 1 - 1 / (1 + odds(to) * pow(odds(value) / odds(from), steepness));
}

double compreface_probability(double confidence) {
    return rescale(confidence, OUR_PIVOT, THEIR_PIVOT, STEEPNESS);
}

static bool lists(const char *list, const char *name) {
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        if (length == strlen(name) && strncasecmp(list, name, length) == 0)
            return true;
    }
    return false;
}

bool compreface_read_options(Request *request, Options *options) {
    Fields *fields = request->fields;
    int limit = 0;
    double threshold = THEIR_PIVOT;
    const char *plugins = "";
    bool detect = true, status = false;
    fields_integer(fields, "limit", 0, INT_MAX, &limit);
    fields_number(fields, "det_prob_threshold", -HUGE_VAL, HUGE_VAL, &threshold);
    fields_text(fields, "face_plugins", &plugins);
    fields_flag(fields, "status", &status);
    fields_flag(fields, "detect_faces", &detect);
    if (!fields_ok(fields))
        return false;
    if (threshold < 0 || threshold > 1)
        return faced_fail(&request->error, FACED_INVALID, "invalid_threshold",
                          "det_prob_threshold must be from 0 to 1");
    double confidence = rescale(threshold, THEIR_PIVOT, OUR_PIVOT, 1 / STEEPNESS);
    *options = (Options){.extract = {.min_confidence = (float)fmax(confidence, LEAST_CONFIDENCE),
                                     .max_faces = FACED_MIN(limit, MAX_FACES),
                                     .whole_image = !detect,
                                     .pick = FACED_PICK_ONLY},
                         .landmarks = lists(plugins, "landmarks"),
                         .embedding = lists(plugins, "calculator"),
                         .pose = lists(plugins, "pose"),
                         .status = status};
    return true;
}

bool compreface_read_image(Request *request, const char *field, FacedBytes *image) {
    if (collection_recipe(&request->call)->input == FACED_INPUT_MATRIX)
        return faced_fail(&request->error, FACED_INVALID, "wrong_input",
                          "This key's collection takes matrices, not images");
    if (fields_file(request->fields, field, image) || !fields_ok(request->fields))
        return fields_ok(request->fields);
    const cJSON *body;
    if (fields_json(request->fields, NULL, &body))
        return faced_fail(&request->error, FACED_INVALID, "missing_content",
                          "Field content cannot be empty");
    return faced_fail(&request->error, FACED_INVALID, "missing_part", "Required part %s is missing",
                      field);
}
