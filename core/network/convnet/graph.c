#include "core/network/convnet/graph.h"

#include "core/base/common.h"
#include "core/network/convnet/graph_files.h"

#include <math.h>
#include <string.h>

enum { FLOAT_TENSOR = 1, MAX_WINDOW = 15, MAX_SIZE = 1 << 20 };

const char *faced_node_input(const Onnx__Node *node, size_t position) {
    return position < node->n_inputs ? node->inputs[position] : "";
}

const Onnx__Attribute *faced_node_attribute(const Onnx__Node *node, const char *name) {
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
        const Onnx__Attribute *value = faced_node_attribute(node, "value");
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

FacedConstant faced_node_constant(const Onnx__Graph *graph, const Onnx__Node *node,
                                  size_t position) {
    const char *name = faced_node_input(node, position);
    const Onnx__Tensor *tensor = *name ? find_tensor(graph, name) : NULL;
    FacedConstant constant = {.count = 1};
    if (!tensor || tensor->type != FLOAT_TENSOR || tensor->n_sizes > FACED_COUNT(constant.sizes))
        return (FacedConstant){0};
    const float *values = tensor->n_floats ? tensor->floats : (const float *)tensor->raw.data;
    const size_t stored = tensor->n_floats ? tensor->n_floats : tensor->raw.len / sizeof(float);
    for (; constant.rank < tensor->n_sizes; constant.rank++) {
        const int64_t size = tensor->sizes[constant.rank];
        if (size < 1 || size > MAX_SIZE || (constant.count *= size) > stored)
            return (FacedConstant){0};
        constant.sizes[constant.rank] = (int)size;
    }
    constant.values = values;
    return constant.count == stored && all_finite(values, stored) ? constant : (FacedConstant){0};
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

bool faced_node_is_plain(const Onnx__Node *node) {
    for (size_t i = 0; i < node->n_attributes; i++)
        if (!is_plain(node->attributes[i]))
            return false;
    return !*node->domain && node->n_outputs == 1;
}

// The one value in a list; -1 if it has several, or a large one.
static int common_value(const Onnx__Node *node, const char *name, int otherwise) {
    const Onnx__Attribute *list = faced_node_attribute(node, name);
    if (!list || !list->n_integers)
        return otherwise;
    const int64_t value = list->integers[0];
    return value >= 0 && value <= MAX_WINDOW && all_equal(list, value) ? (int)value : -1;
}

bool faced_node_window(const Onnx__Node *node, int side, FacedWindow *window) {
    *window = (FacedWindow){side, common_value(node, "strides", 1), common_value(node, "pads", 0)};
    return side <= MAX_WINDOW && common_value(node, "kernel_shape", side) == side &&
           window->stride >= 1 && window->padding >= 0 && window->padding < side;
}

size_t faced_graph_uses(const Onnx__Graph *graph, const char *name) {
    size_t uses = 0;
    for (size_t i = 0; i < graph->n_nodes; i++)
        for (size_t j = 0; j < graph->nodes[i]->n_inputs; j++)
            uses += strcmp(graph->nodes[i]->inputs[j], name) == 0;
    for (size_t i = 0; i < graph->n_outputs; i++)
        uses += strcmp(graph->outputs[i]->name, name) == 0;
    return uses;
}

const char *faced_graph_image(const Onnx__Graph *graph, int *width, int *height) {
    const Onnx__Port *input = graph->n_inputs ? graph->inputs[0] : NULL;
    const Onnx__TensorType *type = input && input->type ? input->type->tensor : NULL;
    if (!type || type->type != FLOAT_TENSOR || !type->shape || type->shape->n_sizes != 4)
        return NULL;
    Onnx__Size *const *sizes = type->shape->sizes;
    *height = (int)FACED_MIN(FACED_MAX(sizes[2]->fixed, 0), MAX_SIZE);
    *width = (int)FACED_MIN(FACED_MAX(sizes[3]->fixed, 0), MAX_SIZE);
    return sizes[0]->fixed <= 1 && sizes[1]->fixed == 3 ? input->name : NULL;
}

static bool is_listed(const FacedBuffer *names, const char *name) {
    const char *list = (const char *)names->data;
    for (size_t at = 0; at < names->size; at += strlen(list + at) + 1)
        if (strcmp(list + at, name) == 0)
            return true;
    return false;
}

static bool list_data_file(const Onnx__Tensor *tensor, FacedBuffer *names, FacedError *error) {
    for (size_t i = 0; tensor && i < tensor->n_external; i++) {
        const Onnx__Entry *entry = tensor->external[i];
        if (strcmp(entry->key, "location") == 0 && !is_listed(names, entry->value))
            return faced_buffer_append(names, entry->value, strlen(entry->value) + 1, error);
    }
    return true;
}

// Appends the graphs within this one, such as the branches of an `If`, to `graphs`.
static bool list_own_data_files(const Onnx__Graph *graph, FacedBuffer *names, FacedBuffer *graphs,
                                FacedError *error) {
    bool done = true;
    for (size_t i = 0; done && i < graph->n_constants; i++)
        done = list_data_file(graph->constants[i], names, error);
    for (size_t i = 0; i < graph->n_nodes; i++)
        for (size_t j = 0; done && j < graph->nodes[i]->n_attributes; j++) {
            const Onnx__Attribute *attribute = graph->nodes[i]->attributes[j];
            done = list_data_file(attribute->tensor, names, error) &&
                   (!attribute->graph ||
                    faced_buffer_append(graphs, &attribute->graph, sizeof(Onnx__Graph *), error));
        }
    return done;
}

bool faced_graph_data_files(FacedBytes file, FacedBuffer *names, FacedError *error) {
    Onnx__Model *model = onnx__model__unpack(NULL, file.size, file.data);
    if (!model)
        return true;
    FacedBuffer inner = {0};
    bool done = !model->graph || list_own_data_files(model->graph, names, &inner, error);
    for (size_t i = 0; done && i < inner.size / sizeof(Onnx__Graph *); i++)
        done = list_own_data_files(((Onnx__Graph **)inner.data)[i], names, &inner, error);
    faced_buffer_free(&inner);
    onnx__model__free_unpacked(model, NULL);
    return done;
}
