// Changing and erasing people and their faces.
#pragma once

#include "server/service/service.h"

enum { MAX_METADATA_SIZE = 16384 };

typedef struct {
    bool create;                // the person, if there is none of that name
    const PersonName *new_name; // NULL to keep it
    bool merge;                 // with whoever has the new name, which is otherwise a conflict
    bool sets_metadata;
    const char *metadata; // JSON, or NULL for none
} PersonChange;

bool people_change(const Call *call, const Gallery *gallery, const PersonName *name,
                   const PersonChange *change, bool *created);

// When these return, the data folder holds nothing of what they deleted.
bool people_delete(const Call *call, const Gallery *gallery, const PersonName *name);
bool people_delete_face(const Call *call, const Gallery *gallery, const char *face_id);

// Appends a face's stored crop as an image file, and gives its static media type.
bool people_picture(const Call *call, const Gallery *gallery, const char *face_id,
                    FacedBuffer *file, const char **media_type);
