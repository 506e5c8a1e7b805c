// Translates an ONNX graph into layers, and trusts nothing in the file. docs/internals/networks.md
// lists the operators that are covered.
//
// Nodes are taken in order, each by the rule for its operator. Most start a layer, or are fused
// into the newest one if nothing else needs what that has made so far.
#include "core/network/convnet/layer.h"
#include "core/network/convnet/onnx.pb-c.h"

#include <math.h>
#include <string.h>

enum { FLOAT_TENSOR = 1, MAX_NODES = 1024, MAX_SIZE = 1 << 20 };

// ---- Questions about the graph. Every result is borrowed from it.

// Finite floats. `values` is NULL if there is no such constant.
typedef struct {
    const float *values;
    size_t count, rank;
    int sizes[4];
} Constant;

// "" for an input that is left out.
static const char *node_input(const Onnx__Node *node, size_t position) {
    return position < node->n_inputs ? node->inputs[position] : "";
}

static const Onnx__Attribute *node_attribute(const Onnx__Node *node, const char *name) {
    for (size_t i = 0; i < node->n_attributes; i++)
        if (strcmp(node->attributes[i]->name, name) == 0)
            return node->attributes[i];
    return NULL;
}

static const Onnx__Tensor *find_tensor(const Onnx__Graph *graph, const char *name) {
    for (size_t i = 0; i < graph->n_constants; i++)
        if (strcmp(graph->constants[i]->name, name) == 0)
            return graph->constants[i];
    for (size_t i = 0; i < graph->n_nodes; i++) {
        const Onnx__Node *node = graph->nodes[i];
        const Onnx__Attribute *value = node_attribute(node, "value");
        if (value && strcmp(node->kind, "Constant") == 0 && node->n_outputs == 1 &&
            strcmp(node->outputs[0], name) == 0)
            return value->tensor;
    }
    return NULL;
}

static bool all_finite(const float *values, size_t count) {
    size_t finite = 0;
    for (size_t i = 0; i < count; i++)
        finite += isfinite(values[i]);
    return finite == count;
}

static Constant node_constant(const Onnx__Graph *graph, const Onnx__Node *node, size_t position) {
    const char *name = node_input(node, position);
    const Onnx__Tensor *tensor = *name ? find_tensor(graph, name) : NULL;
    Constant constant = {.count = 1};
    if (!tensor || tensor->type != FLOAT_TENSOR || tensor->n_sizes > FACED_COUNT(constant.sizes))
        return (Constant){0};
    const float *values = tensor->n_floats ? tensor->floats : (const float *)tensor->raw.data;
    const size_t stored = tensor->n_floats ? tensor->n_floats : tensor->raw.len / sizeof(float);
    for (; constant.rank < tensor->n_sizes; constant.rank++) {
        const int64_t size = tensor->sizes[constant.rank];
        if (size < 1 || size > MAX_SIZE || (constant.count *= size) > stored)
            return (Constant){0};
        constant.sizes[constant.rank] = (int)size;
    }
    constant.values = values;
    return constant.count == stored && all_finite(values, stored) ? constant : (Constant){0};
}

static bool all_equal(const Onnx__Attribute *list, int64_t value) {
    for (size_t i = 0; i < list->n_integers; i++)
        if (list->integers[i] != value)
            return false;
    return true;
}

static bool is_plain(const Onnx__Attribute *attribute) {
    static const char *const read_elsewhere[] = {"kernel_shape", "strides", "pads",
                                                 "group",        "perm",    "cubic_coeff_a"};
    static const struct {
        const char *name, *text;
        int number;
    } settled[] = {{"auto_pad", "NOTSET", 0},
                   {"mode", "nearest", 0},
                   {"nearest_mode", "floor", 0},
                   {"coordinate_transformation_mode", "asymmetric", 0},
                   {"ceil_mode", "", 0},
                   {"allowzero", "", 0},
                   {"transA", "", 0},
                   {"transB", "", 1},
                   {"alpha", "", 1},
                   {"beta", "", 1},
                   {"axis", "", 1}};
    for (size_t i = 0; i < FACED_COUNT(read_elsewhere); i++)
        if (strcmp(attribute->name, read_elsewhere[i]) == 0)
            return true;
    for (size_t i = 0; i < FACED_COUNT(settled); i++)
        if (strcmp(attribute->name, settled[i].name) == 0)
            return strcmp(attribute->text, settled[i].text) == 0 &&
                   (double)attribute->integer + attribute->real == settled[i].number;
    return strcmp(attribute->name, "dilations") == 0 && all_equal(attribute, 1);
}

// False if an attribute is unknown, or has a value that would change what we compute.
static bool node_is_plain(const Onnx__Node *node) {
    for (size_t i = 0; i < node->n_attributes; i++)
        if (!is_plain(node->attributes[i]))
            return false;
    return !*node->domain && node->n_outputs == 1;
}

// The one value in a list; -1 if it has several, or a large one.
static int common_value(const Onnx__Node *node, const char *name, int otherwise) {
    const Onnx__Attribute *list = node_attribute(node, name);
    if (!list || !list->n_integers)
        return otherwise;
    const int64_t value = list->integers[0];
    return value >= 0 && value <= FACED_MAX_WINDOW && all_equal(list, value) ? (int)value : -1;
}

// False unless the window is square, with the same stride and padding all round.
static bool node_window(const Onnx__Node *node, int side, FacedWindow *window) {
    *window = (FacedWindow){side, common_value(node, "strides", 1), common_value(node, "pads", 0)};
    return side <= FACED_MAX_WINDOW && common_value(node, "kernel_shape", side) == side &&
           window->stride >= 1 && window->padding >= 0 && window->padding < side;
}

// How many nodes and outputs take the value.
static size_t count_uses(const Onnx__Graph *graph, const char *name) {
    size_t uses = 0;
    for (size_t i = 0; i < graph->n_nodes; i++)
        for (size_t j = 0; j < graph->nodes[i]->n_inputs; j++)
            uses += strcmp(graph->nodes[i]->inputs[j], name) == 0;
    for (size_t i = 0; i < graph->n_outputs; i++)
        uses += strcmp(graph->outputs[i]->name, name) == 0;
    return uses;
}

// The name of the first input, or NULL unless that is a colour image in floats. Gives its sizes.
static const char *graph_image(const Onnx__Graph *graph, int *width, int *height) {
    const Onnx__Port *input = graph->n_inputs ? graph->inputs[0] : NULL;
    const Onnx__TensorType *type = input && input->type ? input->type->tensor : NULL;
    if (!type || type->type != FLOAT_TENSOR || !type->shape || type->shape->n_sizes != 4)
        return NULL;
    Onnx__Size *const *sizes = type->shape->sizes;
    *height = (int)FACED_MIN(FACED_MAX(sizes[2]->fixed, 0), MAX_SIZE);
    *width = (int)FACED_MIN(FACED_MAX(sizes[3]->fixed, 0), MAX_SIZE);
    return sizes[0]->fixed <= 1 && sizes[1]->fixed == 3 ? input->name : NULL;
}

// ---- The rules.

typedef enum {
    MAP,  // 1 x channels x height x width
    ROW,  // the same values, as 1 x count
    LIST, // of any other shape, and only fit to be an output
} Form;

// What a name in the graph stands for: the map of a layer, listed in some way.
typedef struct {
    const char *name;
    int layer;
    Form form;
    bool by_pixel, sigmoid;
} Value;

typedef struct {
    const Onnx__Graph *graph;
    FacedLayers *network;
    Value values[MAX_NODES + 1];
    size_t value_count;
    FacedError *error;
} Translation;

// Turns `value` from the node's first input into its output. False declines the node.
typedef bool Rule(Translation *work, const Onnx__Node *node, Value *value);

static const Value *find_value(const Translation *work, const char *name) {
    for (size_t i = 0; i < work->value_count; i++)
        if (strcmp(work->values[i].name, name) == 0)
            return &work->values[i];
    return NULL;
}

// The layer that made the value, if it can still be extended.
static FacedLayer *open_layer(const Translation *work, const Value *value) {
    FacedLayer *layer = &work->network->layers[value->layer];
    const bool open = value->form == MAP && value->layer == work->network->layer_count - 1 &&
                      layer->addend == FACED_NO_LAYER && count_uses(work->graph, value->name) == 1;
    return open ? layer : NULL;
}

// NULL if there are too many. A layer must gather patches if, and only if, it reads the image.
static FacedLayer *start_layer(Translation *work, FacedGather gather, FacedWindow window,
                               Value *value) {
    FacedLayers *network = work->network;
    const FacedLayer *input = &network->layers[value->layer];
    if (network->layer_count == FACED_MAX_LAYERS ||
        (value->layer == 0) != (gather == FACED_GATHER_PATCH))
        return NULL;
    FacedLayer *layer = &network->layers[network->layer_count];
    *layer = (FacedLayer){.gather = gather,
                          .window = window,
                          .input = value->layer,
                          .addend = FACED_NO_LAYER,
                          .channels = input->channels};
    value->layer = network->layer_count++;
    return layer;
}

// `rank` sizes: outputs, inputs, and those of a window.
static bool read_weights(const Translation *work, const Onnx__Node *node, size_t rank,
                         FacedWeights *weights, int *side) {
    const Constant values = node_constant(work->graph, node, 1);
    const Constant bias = node_constant(work->graph, node, 2);
    *side = values.sizes[2];
    *weights = (FacedWeights){values.values, bias.values, values.sizes[0], values.sizes[1], 1};
    return values.rank == rank && values.sizes[3] == *side &&
           weights->outputs <= FACED_MAX_CHANNELS &&
           (!*node_input(node, 2) || (bias.rank == 1 && bias.sizes[0] == weights->outputs));
}

static bool convolve(Translation *work, const Onnx__Node *node, Value *value) {
    FacedWeights weights;
    FacedWindow window;
    int side;
    if (value->form != MAP || !read_weights(work, node, 4, &weights, &side) ||
        !node_window(node, side, &window))
        return false;
    weights.positions = side * side;
    const int channels = work->network->layers[value->layer].channels;
    const Onnx__Attribute *group = node_attribute(node, "group");
    const int64_t groups = group ? group->integer : 1;
    if (groups == channels && weights.outputs == channels && weights.inputs == 1) {
        FacedLayer *layer = start_layer(work, FACED_GATHER_DEPTHWISE, window, value);
        return layer && faced_layer_set_taps(layer, &weights, work->error);
    }
    const bool pointwise = side == 1 && window.stride == 1;
    if (groups != 1 || weights.inputs != channels || !(pointwise || side == FACED_PATCH_SIDE))
        return false;
    if (!pointwise) {
        FacedLayer *layer = start_layer(work, FACED_GATHER_PATCH, window, value);
        return layer &&
               faced_layer_set_patch(layer, &weights, &work->network->image_port, work->error);
    }
    FacedLayer *layer = value->layer > 0 ? open_layer(work, value) : NULL;
    if (!layer || layer->product.depth)
        layer = start_layer(work, FACED_GATHER_PIXEL, window, value);
    return layer && faced_layer_set_product(layer, &weights, work->network, work->error);
}

static bool connect_fully(Translation *work, const Onnx__Node *node, Value *value) {
    FacedWeights weights;
    int side;
    const FacedLayer *input = &work->network->layers[value->layer];
    if (value->form != ROW || !node_attribute(node, "transB") ||
        !read_weights(work, node, 2, &weights, &side) || weights.inputs % input->channels)
        return false;
    weights.positions = weights.inputs / input->channels;
    weights.inputs = input->channels;
    if (faced_round_up(weights.inputs, FACED_PANEL) * weights.positions > FACED_MAX_FLAT_VALUES)
        return false;
    FacedLayer *layer = start_layer(work, FACED_GATHER_FLAT, (FacedWindow){0}, value);
    return layer && faced_layer_set_product(layer, &weights, work->network, work->error);
}

// The layer that made the value, if that can still take an activation.
static FacedLayer *linear_layer(const Translation *work, const Value *value) {
    FacedLayer *layer = open_layer(work, value);
    const FacedEpilogue *epilogue = layer ? faced_layer_epilogue(layer) : NULL;
    return epilogue && !epilogue->activates ? layer : NULL;
}

static bool clamp(Translation *work, const Onnx__Node *node, Value *value) {
    const Constant low = node_constant(work->graph, node, 1);
    const Constant high = node_constant(work->graph, node, 2);
    const bool rectifies = strcmp(node->kind, "Relu") == 0;
    FacedLayer *layer = linear_layer(work, value);
    if (!layer ||
        !(rectifies || (low.count == 1 && *low.values == 0 && high.count == 1 && *high.values > 0)))
        return false;
    faced_layer_activate(layer, NULL, rectifies ? INFINITY : *high.values);
    return true;
}

static bool prelu(Translation *work, const Onnx__Node *node, Value *value) {
    const Constant slopes = node_constant(work->graph, node, 1);
    FacedLayer *layer = linear_layer(work, value);
    if (!layer || slopes.rank < 3 || slopes.sizes[slopes.rank - 3] != layer->channels ||
        slopes.count != (size_t)layer->channels)
        return false;
    faced_layer_activate(layer, slopes.values, INFINITY);
    return true;
}

static bool add(Translation *work, const Onnx__Node *node, Value *value) {
    const Value *first = find_value(work, node_input(node, 0));
    const Value *second = find_value(work, node_input(node, 1));
    if (!second)
        return false;
    const Value *older = first->layer < second->layer ? first : second;
    *value = older == first ? *second : *first;
    FacedLayer *layer = open_layer(work, value);
    if (!layer || older->form != MAP || older->layer == 0 || older->layer == value->layer ||
        work->network->layers[older->layer].channels != layer->channels)
        return false;
    layer->addend = older->layer;
    return true;
}

// Only of one number from the image, which then becomes part of its scaling.
static bool subtract(Translation *work, const Onnx__Node *node, Value *value) {
    const Constant number = node_constant(work->graph, node, 1);
    if (number.count != 1 || value->layer != 0 || !open_layer(work, value))
        return false;
    for (int colour = 0; colour < 3; colour++)
        work->network->image_port.offset[colour] -= *number.values;
    work->network->image_port.beyond -= *number.values;
    return true;
}

static bool max_pool(Translation *work, const Onnx__Node *node, Value *value) {
    FacedWindow window;
    return value->form == MAP && node_window(node, 2, &window) && window.padding == 0 &&
           start_layer(work, FACED_GATHER_MAX_POOL, window, value);
}

static bool upsample(Translation *work, const Onnx__Node *node, Value *value) {
    const Constant by = node_constant(work->graph, node, 2);
    return value->form == MAP && node_attribute(node, "coordinate_transformation_mode") &&
           by.count == 4 && by.values[0] == 1 && by.values[1] == 1 && by.values[2] == 2 &&
           by.values[3] == 2 && start_layer(work, FACED_GATHER_UPSAMPLE, (FacedWindow){0}, value);
}

// Changes only the order in which an output lists its values.
static bool relist(Translation *work, const Onnx__Node *node, Value *value) {
    (void)work;
    const Form before = value->form;
    value->form = before == MAP && strcmp(node->kind, "Flatten") == 0 ? ROW : LIST;
    if (strcmp(node->kind, "Transpose") == 0) {
        static const int64_t channels_last[] = {0, 2, 3, 1};
        const Onnx__Attribute *order = node_attribute(node, "perm");
        value->by_pixel = true;
        return before == MAP && order && order->n_integers == FACED_COUNT(channels_last) &&
               memcmp(order->integers, channels_last, sizeof channels_last) == 0;
    }
    return true;
}

static bool sigmoid(Translation *work, const Onnx__Node *node, Value *value) {
    (void)work, (void)node;
    const bool first = !value->sigmoid;
    value->form = LIST;
    value->sigmoid = true;
    return first;
}

static Rule *rule_for(const Onnx__Node *node) {
    static const struct {
        const char *kind;
        Rule *rule;
    } rules[] = {{"Conv", convolve},  {"Gemm", connect_fully}, {"Relu", clamp},
                 {"Clip", clamp},     {"PRelu", prelu},        {"Add", add},
                 {"Sub", subtract},   {"MaxPool", max_pool},   {"Resize", upsample},
                 {"Flatten", relist}, {"Reshape", relist},     {"Transpose", relist},
                 {"Sigmoid", sigmoid}};
    for (size_t i = 0; i < FACED_COUNT(rules); i++)
        if (strcmp(node->kind, rules[i].kind) == 0 && node_is_plain(node))
            return rules[i].rule;
    return NULL;
}

static bool decline(FacedError *error, const char *what, const char *name) {
    return faced_fail(error, FACED_UNSUPPORTED, "network_failed", "Its %s%.80s is not covered",
                      what, name);
}

// A node that takes no map only works out constants or shapes, and is skipped. Its output gets no
// Value, so a rule or an output that needs it declines.
static bool take_node(Translation *work, const Onnx__Node *node) {
    const Value *input = find_value(work, node_input(node, 0));
    if (!input || strcmp(node->kind, "Shape") == 0)
        return true;
    Value value = *input;
    Rule *rule = rule_for(node);
    decline(work->error, "use of ", node->kind); // stands if the rule fails without an error
    if (!rule || !rule(work, node, &value))
        return false;
    value.name = node->outputs[0];
    work->values[work->value_count++] = value;
    return true;
}

static bool take_output(Translation *work, const char *name) {
    FacedLayers *network = work->network;
    const Value *value = find_value(work, name);
    if (!value || value->layer == 0 || network->output_count == FACED_MAX_OUTPUTS)
        return decline(work->error, "output ", name);
    FacedOutputPort *port = &network->outputs[network->output_count++];
    *port = (FacedOutputPort){strdup(name), value->layer, value->by_pixel, value->sigmoid};
    return port->name || faced_out_of_memory(work->error);
}

static bool take_image(Translation *work, const FacedScaling *scaling) {
    FacedLayers *network = work->network;
    FacedImagePort *image_port = &network->image_port;
    const char *name = graph_image(work->graph, &image_port->width, &image_port->height);
    if (!name)
        return decline(work->error, "input", "");
    work->values[work->value_count++] = (Value){.name = name};
    network->layers[network->layer_count++] = (FacedLayer){.addend = FACED_NO_LAYER, .channels = 3};
    network->code_size = scaling->eight_bits ? 1 : 2;
    image_port->blue_first = scaling->blue_first;
    faced_scaling_terms(scaling, image_port->gain, image_port->offset);
    return true;
}

bool faced_translate(FacedBytes file, const FacedScaling *scaling, FacedLayers *network,
                     FacedError *error) {
    Onnx__Model *model = onnx__model__unpack(NULL, file.size, file.data);
    const Onnx__Graph *graph = model ? model->graph : NULL;
    Translation work = {.graph = graph, .network = network, .error = error};
    bool done = graph && graph->n_outputs && graph->n_nodes <= MAX_NODES
                    ? take_image(&work, scaling)
                    : decline(error, "format or size", "");
    for (size_t i = 0; done && i < graph->n_nodes; i++)
        done = take_node(&work, graph->nodes[i]);
    for (size_t i = 0; done && i < graph->n_outputs; i++)
        done = take_output(&work, graph->outputs[i]->name);
    if (model)
        onnx__model__free_unpacked(model, NULL);
    return done;
}
