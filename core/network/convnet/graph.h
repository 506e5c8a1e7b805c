// Questions about an ONNX graph, which trust nothing in it. Every result is borrowed from it.
#pragma once

#include "core/network/convnet/layer.h"
#include "core/network/convnet/onnx.pb-c.h"

// Finite floats. `values` is NULL if there is no such constant.
typedef struct {
    const float *values;
    size_t count, rank;
    int sizes[4];
} FacedConstant;

// "" for an input that is left out.
const char *faced_node_input(const Onnx__Node *node, size_t position);
FacedConstant faced_node_constant(const Onnx__Graph *graph, const Onnx__Node *node,
                                  size_t position);
// NULL if the node has none of that name.
const Onnx__Attribute *faced_node_attribute(const Onnx__Node *node, const char *name);
// False if an attribute is unknown, or has a value that would change what we compute.
bool faced_node_is_plain(const Onnx__Node *node);
// False unless the window is square, with the same stride and padding all round.
bool faced_node_window(const Onnx__Node *node, int side, FacedWindow *window);

// How many nodes and outputs take the value.
size_t faced_graph_uses(const Onnx__Graph *graph, const char *name);
// The name of the first input, or NULL unless that is a colour image in floats. Gives its sizes.
const char *faced_graph_image(const Onnx__Graph *graph, int *width, int *height);
