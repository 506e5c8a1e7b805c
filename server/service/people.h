// Changing and erasing people and their faces.
#pragma once

#include "core/pipeline/sample.h"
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

// Gives a face to another person, whom it creates if need be.
bool people_move_face(const Call *call, const Gallery *gallery, const char *face_id,
                      const PersonName *name);

typedef struct {
    const char *id;
    char identity[PERSON_NAME_SIZE]; // whose it was; empty if there was no such face
} FaceDeletion;

// When these succeed, the data folder holds nothing of what they deleted. They write in steps of
// about 2 MB, so one that fails may have deleted a part, and a retry deletes the rest.
bool people_delete(const Call *call, const Gallery *gallery, const PersonName *name,
                   int64_t *faces);
bool people_delete_all(const Call *call, const Gallery *gallery, int64_t *people);
// An unknown id is a failure if they are `required`, and is passed over if not.
bool people_delete_faces(const Call *call, const Gallery *gallery, FaceDeletion *faces,
                         size_t count, bool required);
// Empties a collection in the same steps, and gives the last one still open, as store_write() does.
// The caller deletes the collection in it.
Db *people_clear(const Call *call, const Gallery *gallery);

// Reads what is kept of a face, and whose it is. The caller frees `sample` in any case.
bool people_sample(const Call *call, const Gallery *gallery, const char *face_id,
                   FacedSample *sample, char identity[PERSON_NAME_SIZE]);
// Appends a face's stored crop as an image file, and gives its static media type.
bool people_picture(const Call *call, const Gallery *gallery, const char *face_id,
                    FacedBuffer *file, const char **media_type);
