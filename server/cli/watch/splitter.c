#include "server/cli/watch/splitter.h"

#include <string.h>

enum { MARKER = 0xff, RESTART_0 = 0xd0, RESTART_7 = 0xd7, START = 0xd8, END = 0xd9, SCAN = 0xda };

bool splitter_add(Splitter *splitter, FacedBytes bytes, FacedError *error) {
    FacedBuffer *buffer = &splitter->buffer;
    if (splitter->start) {
        buffer->size -= splitter->start;
        memmove(buffer->data, buffer->data + splitter->start, buffer->size);
        splitter->position -= splitter->start;
        splitter->start = 0;
    }
    return faced_buffer_append(buffer, bytes.data, bytes.size, error);
}

// Reads the marker at the position. False if that needs more bytes.
static bool step(Splitter *splitter, bool *complete) {
    const uint8_t *at = splitter->buffer.data + splitter->position, code = at[1];
    const bool in_scan = splitter->state == SPLITTER_SCAN;
    if (at[0] == MARKER && code == START && in_scan) {
        *complete = !splitter->marks_ends;
        splitter->marks_ends = false;
        splitter->state = SPLITTER_OUTSIDE;
    } else if (at[0] == MARKER && code == START) {
        splitter->state = SPLITTER_HEADERS;
        splitter->start = splitter->position;
        splitter->position += 2;
    } else if (at[0] != MARKER || code == MARKER || code == 0 ||
               (code >= RESTART_0 && code <= RESTART_7) || splitter->state == SPLITTER_OUTSIDE) {
        const uint8_t *end = splitter->buffer.data + splitter->buffer.size;
        const uint8_t *next = memchr(at + 1, MARKER, (size_t)(end - at - 1));
        splitter->position += (size_t)((next ? next : end) - at);
        // Between the headers, anything but padding shows that this is no JPEG.
        if (!in_scan && (at[0] != MARKER || code != MARKER))
            splitter->state = SPLITTER_OUTSIDE;
    } else if (code == END) {
        *complete = in_scan;
        splitter->marks_ends |= in_scan;
        splitter->state = SPLITTER_OUTSIDE;
        splitter->position += 2;
    } else if (splitter->position + 4 <= splitter->buffer.size) {
        // A segment is passed over whole, since it may hold a thumbnail with markers of its own.
        splitter->position += 2 + ((size_t)at[2] << 8 | at[3]);
        splitter->state = code == SCAN ? SPLITTER_SCAN : splitter->state;
    } else {
        return false;
    }
    return true;
}

bool splitter_next(Splitter *splitter, FacedBytes *file) {
    bool complete = false;
    while (!complete && splitter->position + 2 <= splitter->buffer.size &&
           step(splitter, &complete)) {
        *file = (FacedBytes){splitter->buffer.data + splitter->start,
                             splitter->position - splitter->start};
        if (file->size > SPLITTER_MAX_FILE) {
            complete = false;
            splitter->state = SPLITTER_OUTSIDE;
        }
        if (splitter->state == SPLITTER_OUTSIDE)
            splitter->start = FACED_MIN(splitter->position, splitter->buffer.size);
    }
    return complete;
}

bool splitter_last(const Splitter *splitter, FacedBytes *file) {
    if (splitter->state != SPLITTER_SCAN || splitter->marks_ends)
        return false;
    *file = (FacedBytes){splitter->buffer.data + splitter->start,
                         splitter->buffer.size - splitter->start};
    return true;
}

void splitter_free(Splitter *splitter) {
    faced_buffer_free(&splitter->buffer);
    *splitter = (Splitter){0};
}
