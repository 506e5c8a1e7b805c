#include "tests/unit/support/networks.h"

#include "core/base/common.h"
#include "core/network/convnet/onnx.pb-c.h"
#include "core/network/runtime.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST = 128, MEMORY = 128 << 20, MAX_FLAT = 20000 };

typedef struct {
    char *name;
    int channels, side;
    float *values; // [channel][row][column]
} Map;

typedef struct {
    FacedRandom *random;
    Onnx__Graph graph;
    Onnx__Node *nodes[MOST];
    Onnx__Tensor *constants[MOST];
    char *memory;
    size_t used;
} Builder;

// Zeros that live as long as the builder.
static void *take(Builder *b, size_t bytes) {
    void *taken = b->memory + b->used;
    if ((b->used += faced_round_up(bytes, 16)) > MEMORY)
        abort();
    return taken;
}

#define KEPT(b, ...) memcpy(take(b, sizeof(__VA_ARGS__)), &(__VA_ARGS__), sizeof(__VA_ARGS__))
#define SIZES(...)                                                                                 \
    FACED_COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]) {                                         \
        __VA_ARGS__                                                                                \
    }

static int below(Builder *b, int bound) {
    return (int)faced_random_below(b->random, bound);
}

static char *fresh_name(Builder *b) {
    char *name = take(b, 24);
    snprintf(name, 24, "%zu", b->used);
    return name;
}

static size_t size_of(Map map) {
    return (size_t)map.channels * map.side * map.side;
}

static float *at(Map map, int channel, int y, int x) {
    return map.values + ((size_t)channel * map.side + y) * map.side + x;
}

static Onnx__Node *last_node(const Builder *b) {
    return b->nodes[b->graph.n_nodes - 1];
}

// Adds a node, and gives its output for the caller to fill.
static Map apply(Builder *b, char *kind, Map input, int channels, int side) {
    Onnx__Node *node = b->nodes[b->graph.n_nodes++] = KEPT(b, (Onnx__Node)ONNX__NODE__INIT);
    Map output = {fresh_name(b), channels, side, NULL};
    output.values = take(b, size_of(output) * sizeof(float));
    node->kind = kind;
    node->inputs = KEPT(b, (char *[4]){input.name});
    node->outputs = KEPT(b, output.name);
    node->n_inputs = node->n_outputs = 1;
    node->attributes = take(b, 8 * sizeof(void *));
    return output;
}

static void add_input(Builder *b, char *name) {
    last_node(b)->inputs[last_node(b)->n_inputs++] = name;
}

static Onnx__Attribute *add_attribute(Builder *b, char *name, size_t count, const int64_t *list) {
    Onnx__Attribute *attribute = KEPT(b, (Onnx__Attribute)ONNX__ATTRIBUTE__INIT);
    attribute->name = name;
    attribute->n_integers = count;
    attribute->integers =
        count ? memcpy(take(b, count * sizeof *list), list, count * sizeof *list) : NULL;
    return last_node(b)->attributes[last_node(b)->n_attributes++] = attribute;
}

// Random values, as the last node's next input.
static float *add_constant(Builder *b, double spread, size_t rank, const int64_t *sizes) {
    Onnx__Tensor *tensor = KEPT(b, (Onnx__Tensor)ONNX__TENSOR__INIT);
    b->constants[b->graph.n_constants++] = tensor;
    tensor->name = fresh_name(b);
    tensor->type = 1;
    tensor->sizes = memcpy(take(b, rank * sizeof *sizes), sizes, rank * sizeof *sizes);
    size_t count = 1;
    for (; tensor->n_sizes < rank; tensor->n_sizes++)
        count *= sizes[tensor->n_sizes];
    float *values = take(b, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(spread * faced_random_normal(b->random));
    tensor->raw = (ProtobufCBinaryData){count * sizeof *values, (uint8_t *)values};
    add_input(b, tensor->name);
    return values;
}

static double window_sum(Map in, int channel, int top, int left, int side, const float *weights) {
    double sum = 0;
    for (int y = FACED_MAX(top, 0); y < FACED_MIN(top + side, in.side); y++)
        for (int x = FACED_MAX(left, 0); x < FACED_MIN(left + side, in.side); x++)
            sum += (double)*at(in, channel, y, x) * weights[(y - top) * side + x - left];
    return sum;
}

// Depthwise for 0 channels.
static Map convolve(Builder *b, Map in, int channels, int side, int stride, int padding) {
    const int inputs = channels ? in.channels : 1;
    Map out = apply(b, "Conv", in, channels ? channels : in.channels,
                    (in.side + 2 * padding - side) / stride + 1);
    add_attribute(b, "group", 0, NULL)->integer = in.channels / inputs;
    add_attribute(b, "strides", SIZES(stride, stride));
    add_attribute(b, "pads", SIZES(padding, padding, padding, padding));
    const float *weights =
        add_constant(b, 1 / (side * sqrt(inputs)), SIZES(out.channels, inputs, side, side));
    const float *bias = below(b, 4) ? add_constant(b, 0.3, SIZES(out.channels)) : NULL;
    for (int c = 0; c < out.channels; c++)
        for (int i = 0; i < out.side * out.side; i++) {
            double sum = bias ? bias[c] : 0;
            for (int k = 0; k < inputs; k++)
                sum += window_sum(in, channels ? k : c, i / out.side * stride - padding,
                                  i % out.side * stride - padding, side,
                                  weights + (c * inputs + k) * side * side);
            at(out, c, 0, 0)[i] = (float)sum;
        }
    return out;
}

static Map perhaps_activate(Builder *b, Map in) {
    const int kind = below(b, 4);
    if (kind == 3)
        return in;
    Map out = apply(b, (char *[]){"Relu", "Clip", "PRelu"}[kind], in, in.channels, in.side);
    float ceiling = INFINITY;
    if (kind == 1) {
        add_constant(b, 0, SIZES(1));
        ceiling = *add_constant(b, 0, SIZES(1)) = 1.5f;
    }
    const float *slopes = kind == 2 ? add_constant(b, 0.7, SIZES(in.channels, 1, 1)) : NULL;
    for (size_t i = 0; i < size_of(in); i++) {
        const float slope = slopes ? slopes[i / in.side / in.side] : 0;
        out.values[i] = fminf(in.values[i] * (in.values[i] < 0 ? slope : 1), ceiling);
    }
    return out;
}

static Map pointwise(Builder *b, Map in, int channels) {
    return perhaps_activate(b, convolve(b, in, channels, 1, 1, 0));
}

static Map any_depthwise(Builder *b, Map in) {
    const int side = below(b, 3) ? 3 : 1 + below(b, 7);
    const int padding = below(b, 3) || in.side < side ? side / 2 : below(b, side);
    return perhaps_activate(b,
                            convolve(b, in, 0, side, below(b, 2) ? 1 : 1 + below(b, 3), padding));
}

static Map add(Builder *b, Map first, Map second) {
    Map out = apply(b, "Add", first, first.channels, first.side);
    add_input(b, second.name);
    for (size_t i = 0; i < size_of(out); i++)
        out.values[i] = first.values[i] + second.values[i];
    return out;
}

static Map pool(Builder *b, Map in) {
    Map out = apply(b, "MaxPool", in, in.channels, in.side / 2);
    add_attribute(b, "kernel_shape", SIZES(2, 2));
    add_attribute(b, "strides", SIZES(2, 2));
    for (int c = 0; c < out.channels; c++)
        for (int i = 0; i < out.side * out.side; i++) {
            const float *corner = at(in, c, i / out.side * 2, i % out.side * 2);
            at(out, c, 0, 0)[i] =
                fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[in.side], corner[in.side + 1]));
        }
    return out;
}

static Map enlarge(Builder *b, Map in) {
    Map out = apply(b, "Resize", in, in.channels, 2 * in.side);
    add_attribute(b, "coordinate_transformation_mode", 0, NULL)->text = "asymmetric";
    add_input(b, "");
    memcpy(add_constant(b, 0, SIZES(4)), (float[]){1, 1, 2, 2}, 4 * sizeof(float));
    for (int c = 0; c < out.channels; c++)
        for (int i = 0; i < out.side * out.side; i++)
            at(out, c, 0, 0)[i] = *at(in, c, i / out.side / 2, i % out.side / 2);
    return out;
}

static Map any_block(Builder *b, Map in) {
    switch (below(b, 6)) {
    case 0:
        return pointwise(b, in, 1 + below(b, 80));
    case 1:
        return any_depthwise(b, in);
    case 2:
        return in.side > 1 ? pool(b, in) : in;
    case 3:
        return in.side % 2 ? in : add(b, in, enlarge(b, pool(b, in)));
    case 4:
        return add(b, pointwise(b, convolve(b, in, 0, 3, 1, 1), in.channels), in);
    default:
        in = any_depthwise(b, in);
        return pointwise(b, in, 1 + below(b, 80));
    }
}

static Map connect_fully(Builder *b, Map in) {
    const int64_t inputs = (int64_t)size_of(in);
    const Map flat = apply(b, "Flatten", in, 1, 1);
    Map out = apply(b, "Gemm", flat, 1 + below(b, 80), 1);
    add_attribute(b, "transB", 0, NULL)->integer = 1;
    const float *weights = add_constant(b, 1 / sqrt(inputs), SIZES(out.channels, inputs));
    for (int c = 0; c < out.channels; c++)
        for (int i = 0; i < inputs; i++)
            out.values[c] += in.values[i] * *weights++;
    return out;
}

static Map squash_by_pixel(Builder *b, Map in) {
    const Map turned = apply(b, "Transpose", in, 1, 1);
    add_attribute(b, "perm", SIZES(0, 2, 3, 1));
    Map out = apply(b, "Sigmoid", turned, in.channels, in.side);
    for (size_t i = 0; i < size_of(in); i++)
        out.values[i] = 1 / (1 + expf(-at(in, (int)(i % in.channels), 0, 0)[i / in.channels]));
    return out;
}

static Map subtract(Builder *b, Map in) {
    Map out = apply(b, "Sub", in, in.channels, in.side);
    const float number = *add_constant(b, 1, SIZES(1));
    for (size_t i = 0; i < size_of(in); i++)
        out.values[i] = in.values[i] - number;
    return out;
}

// In the last node, a convolution.
static void add_flaw(Builder *b, NetworkFlaw flaw) {
    if (flaw == FLAW_DILATION)
        add_attribute(b, "dilations", SIZES(2, 2));
    else if (flaw == FLAW_UNEVEN_PADDING)
        last_node(b)->attributes[2]->integers[3]++;
    else if (flaw == FLAW_FOREIGN_DOMAIN)
        last_node(b)->domain = "other";
    else if (flaw == FLAW_UNKNOWN_KIND)
        last_node(b)->kind = "ConvTranspose";
    else if (flaw == FLAW_SHORT_WEIGHTS)
        b->constants[b->graph.n_constants - 1]->raw.len -= sizeof(float);
}

static Map build(Builder *b, Map map, NetworkFlaw flaw) {
    map = below(b, 2) ? subtract(b, map) : map;
    const int channels = 1 + below(b, 40), stride = 1 + below(b, 2);
    map = convolve(b, map, channels, 3, stride, below(b, 3));
    add_flaw(b, flaw);
    map = perhaps_activate(b, map);
    for (int blocks = below(b, 7); blocks > 0; blocks--)
        map = any_block(b, map);
    const int ending = below(b, 3);
    if (ending == 0 && faced_round_up(map.channels, 16) * map.side * map.side <= MAX_FLAT)
        return connect_fully(b, map);
    return ending == 1 ? squash_by_pixel(b, map) : map;
}

static Onnx__Port *image_port(Builder *b, char *name) {
    Onnx__Shape *shape = KEPT(b, (Onnx__Shape)ONNX__SHAPE__INIT);
    shape->sizes = take(b, 4 * sizeof(void *));
    shape->n_sizes = 4;
    for (int i = 0; i < 4; i++)
        shape->sizes[i] = KEPT(b, (Onnx__Size)ONNX__SIZE__INIT);
    shape->sizes[1]->fixed = 3;
    Onnx__Port *port = KEPT(b, (Onnx__Port)ONNX__PORT__INIT);
    port->name = name;
    port->type = KEPT(b, (Onnx__Type)ONNX__TYPE__INIT);
    port->type->tensor = KEPT(b, (Onnx__TensorType)ONNX__TENSOR_TYPE__INIT);
    port->type->tensor->type = 1;
    port->type->tensor->shape = shape;
    return port;
}

RandomNetwork random_network(FacedRandom *random, const FacedCanvas *input,
                             const FacedScaling *scaling, NetworkFlaw flaw) {
    Builder b = {.random = random, .graph = ONNX__GRAPH__INIT};
    // A sanitizer's calloc() would spend most of a test's time on the part that is never used.
    b.memory = mmap(NULL, MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    float *planes = NULL;
    FacedError error;
    if (b.memory == MAP_FAILED || !(planes = faced_planes_of(input, scaling, &error)))
        abort();
    const Map output = build(&b, (Map){"image", 3, input->width, planes}, flaw);
    Onnx__Port exit = ONNX__PORT__INIT, *ports[] = {image_port(&b, "image"), &exit};
    exit.name = output.name;
    b.graph.nodes = b.nodes;
    b.graph.constants = b.constants;
    b.graph.inputs = ports;
    b.graph.outputs = ports + 1;
    b.graph.n_inputs = b.graph.n_outputs = 1;
    Onnx__Model model = ONNX__MODEL__INIT;
    model.graph = &b.graph;
    RandomNetwork network = {0};
    if (!faced_buffer_reserve(&network.file, onnx__model__get_packed_size(&model), &error) ||
        !faced_buffer_append(&network.expected, output.values, size_of(output) * sizeof(float),
                             &error))
        abort();
    network.file.size = onnx__model__pack(&model, network.file.data);
    munmap(b.memory, MEMORY);
    free(planes);
    return network;
}

void random_network_free(RandomNetwork *network) {
    faced_buffer_free(&network->file);
    faced_buffer_free(&network->expected);
}
