// Remote enrolment. An admin invites a person of the call's collection, who gets a key that adds a
// few faces to them and can do nothing else.
#pragma once

#include "server/service/service.h"
#include "server/store/faces.h"
#include "server/store/invitations.h"
#include "server/store/people.h"

enum { DEFAULT_INVITED_FACES = 5, MAX_INVITED_FACES = 20 };
enum { DEFAULT_INVITATION_DAYS = 7, MAX_INVITATION_DAYS = 90 };

// Takes the expiry and the number of faces from `invitation`, and fills in the rest. It creates the
// person if need be. The secret is given this once.
bool invitation_create(const Call *call, const PersonName *name, Invitation *invitation,
                       IdText *secret);
typedef void InvitationVisitor(void *context, const Invitation *invitation);
bool invitations_list(const Call *call, const PersonName *name, InvitationVisitor *visit,
                      void *context);
bool invitations_revoke(const Call *call, const PersonName *name);

// The rest is for a call whose key is an invitation's.

typedef struct {
    Invitation invitation;
    char identity[PERSON_NAME_SIZE], display_name[PERSON_NAME_SIZE];
    char consent_text[CONSENT_TEXT_SIZE]; // the collection's, or a plain one of ours
    bool consented;                       // to that text
    bool needs_consent;                   // before any face, since the text is the collection's own
} InvitationStatus;

bool invitation_status(const Call *call, InvitationStatus *status);
// Records that the person agrees to `text`, which must be the one that the status gives now.
bool invitation_consent(const Call *call, const char *text);

typedef struct {
    FacedError refusal; // has a code if enrolment would refuse the photo for what it shows
    FacedQuality quality;
} Advice;

// Judges a photo as enrolment would, but compares it with no one and keeps nothing.
bool invitation_advise(const Call *call, FacedBytes file, Advice *advice);

// These three are enrolment's. The first fills in an empty name, and refuses anyone else's.
bool invitation_name(const Call *call, PersonName *name);
// Within the write: whether this face may be added now.
bool invitation_permits(const Call *call, Db *db, const Upload *upload, FacedError *refusal);
// Within the write: counts the faces that were added, or the refusal with this code.
void invitation_count(const Call *call, Db *db, size_t added, const char *refusal);
