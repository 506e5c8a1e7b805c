#include "server/api/v1/inputs.h"

#include <limits.h>
#include <string.h>

FacedBytes read_input(Fields *fields, const FacedRecipe *recipe) {
    FacedBytes input = {0};
    if (recipe->input == FACED_INPUT_MATRIX) {
        fields_require(fields, "matrix");
        fields_matrix(fields, "matrix", recipe->size, &input);
    } else {
        fields_require(fields, "image");
        fields_file(fields, "image", &input);
    }
    return input;
}

static bool read_size(Fields *fields, FacedShape *size) {
    int pair[2];
    if (!fields_pair(fields, "size", 1, INT_MAX, pair))
        return false;
    *size = (FacedShape){pair[0], pair[1] ? pair[1] : 1};
    return true;
}

static bool read_description(Request *request, ModelSpec *spec) {
    Fields *fields = request->fields;
    ModelSpec change = {0};
    int descriptor = 0, metric = 0, normalize = 0;
    const char *network = "";
    change.named.descriptor =
        fields_choice(fields, "descriptor", faced_descriptor_names, &descriptor);
    change.named.metric = fields_choice(fields, "metric", faced_metric_names, &metric);
    change.named.normalize = fields_choice(fields, "normalize", faced_normalize_names, &normalize);
    change.recipe =
        (FacedRecipe){.descriptor = descriptor, .metric = metric, .normalize = normalize};
    change.named.size = read_size(fields, &change.recipe.size);
    change.named.network = fields_text(fields, "network", &network);
    if (!fields_ok(fields))
        return false;
    if (strlen(network) >= sizeof change.network)
        return faced_fail(&request->error, FACED_INVALID, "invalid_field",
                          "A network's name has at most %zu bytes.", sizeof change.network - 1);
    copy_text(change.network, network);
    spec_apply(spec, &change);
    const FacedRecipe *recipe = &spec->recipe;
    return recipe->input == FACED_INPUT_MATRIX || recipe->size.columns > 1 ||
           faced_fail(&request->error, FACED_INVALID, "invalid_size",
                      "Give the size of a face as [rows, columns], such as [112, 92].");
}

bool read_new_recipe(Request *request, ModelSpec *spec) {
    int input = FACED_INPUT_PHOTO;
    fields_choice(request->fields, "input", faced_input_names, &input);
    if (input == FACED_INPUT_MATRIX)
        fields_require(request->fields, "size");
    FacedDescriptor descriptor = faced_default_descriptor(input);
    *spec = (ModelSpec){.recipe = {.input = input,
                                   .descriptor = descriptor,
                                   .size = DEFAULT_SIZE,
                                   .metric = faced_default_metric(descriptor)},
                        .options = faced_train_options()};
    return read_description(request, spec);
}

bool read_recipe_change(Request *request, ModelSpec *spec) {
    const FacedRecipe old = spec->recipe;
    int input = old.input;
    fields_choice(request->fields, "input", faced_input_names, &input);
    if (!read_description(request, spec))
        return false;
    bool resized = memcmp(&spec->recipe.size, &old.size, sizeof old.size) != 0;
    if (input == (int)old.input && (!resized || old.input == FACED_INPUT_PHOTO))
        return true;
    return faced_fail(&request->error, FACED_CONFLICT, "setting_fixed",
                      "The \"%s\" of a %s collection cannot change, since its faces are stored in "
                      "that form. Create another collection.",
                      input == (int)old.input ? "size" : "input", faced_input_names[old.input]);
}
