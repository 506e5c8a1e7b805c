// Which person of a list each photo of a folder shows. One thread only.
#pragma once

#include "server/cli/common/photos.h"
#include "server/cli/common/remote.h"
#include "server/cli/enroll/roster.h"

typedef struct {
    const Listed *person;
    const char *path;
} OwnedPhoto;

// Appends an OwnedPhoto for each photo that has one owner, in the order of the list. Refuses what
// is missing, is in doubt or leads out of the folder, and tells of photos that are no one's.
// `photos` is what photos_add() found in `folder`. No other file is ever named. With `named_only`,
// the folder may hold anything, and only the photos that the list names count.
bool owners_find(Remote *remote, Roster *roster, const char *folder, const Photos *photos,
                 bool named_only, FacedBuffer *owned);
