// Finds the files of weights that an ONNX file refers to (its "external data").
#include "core/network/convnet/graph_files.h"

#include "core/network/convnet/onnx.pb-c.h"

#include <string.h>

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
