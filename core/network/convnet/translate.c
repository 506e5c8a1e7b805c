// Nodes are taken in order. Each starts a layer, joins the newest one if nothing else needs what
// that made so far, or only changes how a map is listed. Nodes that touch no map work out constants
// and shapes, and are skipped. A rule that returns false, and sets no error, declines its node.
#include "core/network/convnet/translate.h"

#include "core/base/common.h"
#include "core/network/convnet/graph.h"

#include <math.h>
#include <string.h>

enum { MAX_NODES = 1024 };

typedef enum {
    MAP,  // 1 x channels x height x width
    ROW,  // the same values, as 1 x count
    LIST, // of any other shape, and only fit to be an output
} Form;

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

// Turns `value` from the node's first input into its output.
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
                      layer->addend == FACED_NO_LAYER &&
                      faced_graph_uses(work->graph, value->name) == 1;
    return open ? layer : NULL;
}

// NULL if there are too many. Patches are of the image, and nothing else is.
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
    const FacedConstant values = faced_node_constant(work->graph, node, 1);
    const FacedConstant bias = faced_node_constant(work->graph, node, 2);
    *side = values.sizes[2];
    *weights = (FacedWeights){values.values, bias.values, values.sizes[0], values.sizes[1], 1};
    return values.rank == rank && values.sizes[3] == *side &&
           weights->outputs <= FACED_MAX_CHANNELS &&
           (!*faced_node_input(node, 2) || (bias.rank == 1 && bias.sizes[0] == weights->outputs));
}

static bool convolve(Translation *work, const Onnx__Node *node, Value *value) {
    FacedWeights weights;
    FacedWindow window;
    int side;
    if (value->form != MAP || !read_weights(work, node, 4, &weights, &side) ||
        !faced_node_window(node, side, &window))
        return false;
    weights.positions = side * side;
    const int channels = work->network->layers[value->layer].channels;
    const Onnx__Attribute *group = faced_node_attribute(node, "group");
    const int64_t groups = group ? group->integer : 1;
    if (groups == channels && weights.outputs == channels && weights.inputs == 1) {
        FacedLayer *layer = start_layer(work, FACED_GATHER_DEPTHWISE, window, value);
        return layer && faced_layer_set_taps(layer, &weights, work->error);
    }
    const bool pointwise = side == 1 && window.stride == 1;
    if (groups != 1 || weights.inputs != channels || !(pointwise || side == FACED_PATCH_SIDE))
        return false;
    FacedLayer *layer = pointwise && value->layer > 0 ? open_layer(work, value) : NULL;
    if (!layer || layer->product.depth)
        layer =
            start_layer(work, pointwise ? FACED_GATHER_PIXEL : FACED_GATHER_PATCH, window, value);
    return layer && faced_layer_set_product(layer, &weights, &work->network->entry, work->error);
}

static bool connect_fully(Translation *work, const Onnx__Node *node, Value *value) {
    FacedWeights weights;
    int side;
    const FacedLayer *input = &work->network->layers[value->layer];
    if (value->form != ROW || !faced_node_attribute(node, "transB") ||
        !read_weights(work, node, 2, &weights, &side) || weights.inputs % input->channels)
        return false;
    weights.positions = weights.inputs / input->channels;
    weights.inputs = input->channels;
    if (faced_round_up(weights.inputs, FACED_PANEL) * weights.positions > FACED_MAX_FLAT_VALUES)
        return false;
    FacedLayer *layer = start_layer(work, FACED_GATHER_FLAT, (FacedWindow){0}, value);
    return layer && faced_layer_set_product(layer, &weights, &work->network->entry, work->error);
}

// The layer that made the value, if that can still take an activation.
static FacedLayer *linear_layer(const Translation *work, const Value *value) {
    FacedLayer *layer = open_layer(work, value);
    const FacedEnding *ending = layer ? faced_layer_ending(layer) : NULL;
    return ending && !ending->slope && ending->ceiling == 0 ? layer : NULL;
}

static bool clamp(Translation *work, const Onnx__Node *node, Value *value) {
    const FacedConstant low = faced_node_constant(work->graph, node, 1);
    const FacedConstant high = faced_node_constant(work->graph, node, 2);
    const bool rectifies = strcmp(node->kind, "Relu") == 0;
    FacedLayer *layer = linear_layer(work, value);
    if (!layer ||
        !(rectifies || (low.count == 1 && *low.values == 0 && high.count == 1 && *high.values > 0)))
        return false;
    faced_layer_ending(layer)->ceiling = rectifies ? INFINITY : *high.values;
    return true;
}

static bool leak(Translation *work, const Onnx__Node *node, Value *value) {
    const FacedConstant slopes = faced_node_constant(work->graph, node, 1);
    FacedLayer *layer = linear_layer(work, value);
    return layer && slopes.rank >= 3 && slopes.sizes[slopes.rank - 3] == layer->channels &&
           slopes.count == (size_t)layer->channels &&
           faced_layer_set_slopes(layer, slopes.values, work->error);
}

static bool add(Translation *work, const Onnx__Node *node, Value *value) {
    const Value *first = find_value(work, faced_node_input(node, 0));
    const Value *second = find_value(work, faced_node_input(node, 1));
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

// Of one number from the image.
static bool subtract(Translation *work, const Onnx__Node *node, Value *value) {
    const FacedConstant number = faced_node_constant(work->graph, node, 1);
    if (number.count != 1 || value->layer != 0 || !open_layer(work, value))
        return false;
    for (int colour = 0; colour < 3; colour++)
        work->network->entry.offset[colour] -= *number.values;
    work->network->entry.beyond -= *number.values;
    return true;
}

static bool pool(Translation *work, const Onnx__Node *node, Value *value) {
    FacedWindow window;
    return value->form == MAP && faced_node_window(node, 2, &window) && window.padding == 0 &&
           start_layer(work, FACED_GATHER_LARGEST, window, value);
}

static bool enlarge(Translation *work, const Onnx__Node *node, Value *value) {
    const FacedConstant by = faced_node_constant(work->graph, node, 2);
    return value->form == MAP && faced_node_attribute(node, "coordinate_transformation_mode") &&
           by.count == 4 && by.values[0] == 1 && by.values[1] == 1 && by.values[2] == 2 &&
           by.values[3] == 2 && start_layer(work, FACED_GATHER_ENLARGED, (FacedWindow){0}, value);
}

static bool relist(Translation *work, const Onnx__Node *node, Value *value) {
    (void)work;
    const Form before = value->form;
    value->form = before == MAP && strcmp(node->kind, "Flatten") == 0 ? ROW : LIST;
    if (strcmp(node->kind, "Transpose") == 0) {
        static const int64_t channels_last[] = {0, 2, 3, 1};
        const Onnx__Attribute *order = faced_node_attribute(node, "perm");
        value->by_pixel = true;
        return before == MAP && order && order->n_integers == FACED_COUNT(channels_last) &&
               memcmp(order->integers, channels_last, sizeof channels_last) == 0;
    }
    return true;
}

static bool squash(Translation *work, const Onnx__Node *node, Value *value) {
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
                 {"Clip", clamp},     {"PRelu", leak},         {"Add", add},
                 {"Sub", subtract},   {"MaxPool", pool},       {"Resize", enlarge},
                 {"Flatten", relist}, {"Reshape", relist},     {"Transpose", relist},
                 {"Sigmoid", squash}};
    for (size_t i = 0; i < FACED_COUNT(rules); i++)
        if (strcmp(node->kind, rules[i].kind) == 0 && faced_node_is_plain(node))
            return rules[i].rule;
    return NULL;
}

static bool decline(FacedError *error, const char *what, const char *name) {
    return faced_fail(error, FACED_UNSUPPORTED, "network_failed", "Its %s%.80s is not covered",
                      what, name);
}

// Whatever comes of a skipped node is no value, so a rule or an output that needs it declines.
static bool take_node(Translation *work, const Onnx__Node *node) {
    const Value *input = find_value(work, faced_node_input(node, 0));
    if (!input || strcmp(node->kind, "Shape") == 0)
        return true;
    Value value = *input;
    Rule *rule = rule_for(node);
    decline(work->error, "use of ", node->kind);
    if (!rule || !rule(work, node, &value))
        return false;
    value.name = node->outputs[0];
    work->values[work->value_count++] = value;
    return true;
}

static bool take_output(Translation *work, const char *name) {
    FacedLayers *network = work->network;
    const Value *value = find_value(work, name);
    if (!value || value->layer == 0 || network->exit_count == FACED_MAX_EXITS)
        return decline(work->error, "output ", name);
    FacedExit *exit = &network->exits[network->exit_count++];
    *exit = (FacedExit){strdup(name), value->layer, value->by_pixel, value->sigmoid};
    return exit->name || faced_out_of_memory(work->error);
}

static bool take_image(Translation *work, const FacedScaling *scaling) {
    FacedLayers *network = work->network;
    FacedEntry *entry = &network->entry;
    const char *name = faced_graph_image(work->graph, &entry->width, &entry->height);
    if (!name)
        return decline(work->error, "input", "");
    work->values[work->value_count++] = (Value){.name = name};
    network->layers[network->layer_count++] = (FacedLayer){.addend = FACED_NO_LAYER, .channels = 3};
    entry->blue_first = scaling->blue_first;
    faced_scaling_terms(scaling, entry->gain, entry->offset);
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
