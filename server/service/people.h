// Reading, changing and erasing the people and faces of the call's collection.
#pragma once

#include "server/service/metadata.h"
#include "server/service/service.h"
#include "server/store/faces.h"
#include "server/store/people.h"

// The pointers in a record last only for the visit.
typedef void PersonVisitor(void *context, const PersonRecord *person);
typedef void FaceVisitor(void *context, const FaceRecord *face);

bool person_get(const Call *call, const PersonName *name, PersonVisitor *visit, void *context);
bool people_list(const Call *call, const PeopleQuery *query, Page *page, PersonVisitor *visit,
                 void *context);
// Everyone, oldest first. The records have only the summary.
bool people_list_names(const Call *call, PersonVisitor *visit, void *context);
// Gives the metadata, or NULL if they have none or are gone.
bool person_metadata(const Call *call, int64_t person,
                     void (*visit)(void *context, const char *metadata), void *context);
// If someone has the name in any case, replaces its text with their spelling.
bool person_find_spelling(const Call *call, PersonName *name, bool *exists);

// Every group that has a member, in the order of their names' bytes.
bool groups_list(const Call *call, void (*visit)(void *context, const char *name, int64_t people),
                 void *context);

bool face_get(const Call *call, const char *id, FaceVisitor *visit, void *context);
// Oldest first; of one person, or of all for NULL.
bool faces_list(const Call *call, const PersonName *owner, Page *page, FaceVisitor *visit,
                void *context);
// The same by position, with the count of them all. Someone unknown has no faces.
bool faces_list_range(const Call *call, const PersonName *owner, int64_t first, int count,
                      int64_t *total, FaceVisitor *visit, void *context);
// Reads what is kept of a face of the call's group, and whose it is. The caller frees `sample` in
// any case.
bool face_sample(const Call *call, const char *id, FacedSample *sample, int64_t *person,
                 char identity[PERSON_NAME_SIZE]);
// Appends a face's stored crop as an image file, and gives its static media type.
bool face_picture(const Call *call, const char *id, FacedBuffer *file, const char **media_type);

typedef struct {
    bool create;                // the person, if there is none of that name
    const PersonName *new_name; // NULL to keep it
    bool merge;                 // with whoever has the new name, which is otherwise a conflict
    PersonUpdate update;
    bool sets_metadata;          // unless `create` finds the person there already
    const cJSON *metadata;       // NULL for none
    const cJSON *metadata_patch; // changes single fields, after that; may be NULL
} PersonChange;

bool person_change(const Call *call, const PersonName *name, const PersonChange *change,
                   bool *created);
// Gives a face to another person, whom it creates if need be.
bool face_move(const Call *call, const char *id, const PersonName *name);

typedef struct {
    const char *id;
    char identity[PERSON_NAME_SIZE]; // whose it was; empty if there was no such face
} FaceDeletion;

// When these succeed, the data folder holds nothing of what they deleted. They write in steps of
// about 2 MB, so one that fails may have deleted a part, and a retry deletes the rest.
bool person_delete(const Call *call, const PersonName *name, int64_t *faces);
bool people_delete_all(const Call *call, int64_t *people);
// Of those whom the collection's `erase_expired_days` makes due, as many as take about a second.
// It writes nothing if there are none.
bool people_delete_expired(const Call *call);
// An unknown id is a failure if they are `required`, and is passed over if not.
bool faces_delete(const Call *call, FaceDeletion *faces, size_t count, bool required);
// Empties the collection in the same steps, and gives the last one still open, as store_write()
// does. The caller deletes the collection in it.
Db *people_clear(const Call *call);
