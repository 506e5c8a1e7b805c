// A stored model is a Header and then the arrays that it announces, all little-endian.
#include "core/subspace/parts.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "models are stored as they lie in memory");

enum { VERSION = 1, MAX_VALUES = 1 << 28 };
// The bits below these say which of the parts follow.
enum { AS_COLUMN = 1 << FACED_PART_COUNT, REVEALS_FACES = AS_COLUMN << 1 };

typedef struct {
    uint32_t version, flags;
    FacedShape input, output;
} Header;

bool faced_model_save(const FacedModel *model, FacedBuffer *encoded, FacedError *error) {
    FacedParts parts = *faced_model_parts(model);
    FacedPart list[FACED_PART_COUNT];
    faced_parts_list(&parts, list);
    Header header = {VERSION, parts.reveals_faces ? REVEALS_FACES : 0, parts.input,
                     parts.sides.output};
    if (parts.sides.input.columns != parts.input.columns)
        header.flags |= AS_COLUMN;
    for (size_t i = 0; i < FACED_PART_COUNT; i++)
        header.flags |= *list[i].values ? 1U << i : 0;
    bool ok = faced_buffer_append(encoded, &header, sizeof header, error);
    for (size_t i = 0; ok && i < FACED_PART_COUNT; i++)
        if (*list[i].values)
            ok =
                faced_buffer_append(encoded, *list[i].values, list[i].count * sizeof(float), error);
    return ok;
}

static bool shape_is_sane(FacedShape shape) {
    return shape.rows > 0 && shape.columns > 0 && faced_shape_size(shape) <= MAX_VALUES;
}

// Points `parts` into `encoded`. Returns what is wrong, or NULL.
static const char *take_parts(FacedBytes *encoded, FacedParts *parts) {
    Header header;
    if (!faced_bytes_take(encoded, &header, sizeof header))
        return "it is cut short";
    if (header.version != VERSION)
        return "its format is not one that this version reads";
    if (header.flags >= 2 * REVEALS_FACES || !(header.flags & 1) || !shape_is_sane(header.input) ||
        !shape_is_sane(header.output))
        return "its header is damaged";
    FacedShape column = {(int)faced_shape_size(header.input), 1};
    *parts = (FacedParts){.input = header.input,
                          .sides = {.input = header.flags & AS_COLUMN ? column : header.input,
                                    .output = header.output},
                          .reveals_faces = header.flags & REVEALS_FACES};
    FacedPart list[FACED_PART_COUNT];
    faced_parts_list(parts, list);
    for (size_t i = 0; i < FACED_PART_COUNT; i++) {
        if (!(header.flags & 1U << i))
            continue;
        size_t size = list[i].count * sizeof(float);
        if (size > encoded->size)
            return "it is cut short";
        *list[i].values = (const void *)encoded->data;
        *encoded = (FacedBytes){encoded->data + size, encoded->size - size};
    }
    return NULL;
}

FacedModel *faced_model_load(FacedBytes *encoded, FacedError *error) {
    FacedParts parts;
    const char *fault = take_parts(encoded, &parts);
    if (!fault)
        return faced_model_assemble(&parts, NULL, error);
    faced_error_set(error, FACED_INVALID, "invalid_model",
                    "The stored model cannot be loaded: %s. Train the collection again.", fault);
    return NULL;
}
