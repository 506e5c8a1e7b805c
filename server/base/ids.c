#include "server/base/ids.h"

#include "server/base/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <uuid/uuid.h>

// libuuid's generator falls back to weak randomness without saying so, which keys cannot allow.
bool id_random_bytes(void *bytes, size_t size, FacedError *error) {
    return getrandom(bytes, size, 0) == (ssize_t)size ||
           faced_fail(error, FACED_INTERNAL, "internal", "The system gave no random bytes: %s.",
                      strerror(errno));
}

bool id_generate(FacedFaceId *id, FacedError *error) {
    if (!id_random_bytes(id->bytes, sizeof id->bytes, error))
        return false;
    id->bytes[6] = (id->bytes[6] & 0x0f) | 0x40; // version 4
    id->bytes[8] = (id->bytes[8] & 0x3f) | 0x80; // the standard variant
    return true;
}

bool id_generate_ordered(FacedFaceId *id, FacedError *error) {
    if (!id_generate(id, error))
        return false;
    const int64_t now = clock_milliseconds();
    for (int i = 0; i < 6; i++)
        id->bytes[i] = (uint8_t)(now >> (40 - 8 * i));
    id->bytes[6] = (id->bytes[6] & 0x0f) | 0x70; // version 7
    return true;
}

bool id_generate_text(IdText *text, FacedError *error) {
    FacedFaceId id;
    if (!id_generate(&id, error))
        return false;
    *text = id_format(id);
    return true;
}

IdText id_format(FacedFaceId id) {
    IdText formatted;
    uuid_unparse_lower(id.bytes, formatted.text);
    return formatted;
}

bool id_parse(const char *text, FacedFaceId *id) {
    return uuid_parse(text, id->bytes) == 0;
}
