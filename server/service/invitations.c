#include "server/service/invitations.h"

#include "server/service/keys.h"
#include "server/service/liveness.h"
#include "server/service/turn.h"

#include <string.h>

static const char PLAIN_CONSENT[] =
    "I agree that pictures of my face, and measurements made from them, are stored and used to "
    "recognise me. I can withdraw this at any time by asking whoever sent me this invitation.";

bool invitation_create(const Call *call, const PersonName *name, Invitation *invitation,
                       IdText *secret) {
    Key *key = &invitation->key;
    if (!key_mint(call, key, secret))
        return false;
    Db *db = store_write(call->service->store, call->error);
    CollectionRecord collection;
    if (!db || !store_collection(db, call->gallery->id, &collection))
        return store_end(db);
    if (!(key->invitee = store_find_person(db, collection.id, name))) {
        key->invitee = store_add_person(db, collection.id, name);
        store_touch_collection(db, collection.id, 0, false);
        call_audit(call, db, (AuditEvent){.action = "create_identity", .person = key->invitee});
    }
    store_add_invitation(db, invitation);
    call_audit(call, db,
               (AuditEvent){.action = "invite", .person = key->invitee, .subject = key->id.text});
    return cache_commit(call->service->cache, db);
}

bool invitations_list(const Call *call, const PersonName *name, InvitationVisitor *visit,
                      void *context) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    store_list_invitations(db, store_require_person(db, call->gallery->id, name));
    for (Invitation invitation; store_next_invitation(db, &invitation);)
        visit(context, &invitation);
    return store_end(db);
}

bool invitations_revoke(const Call *call, const PersonName *name) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    const int64_t person = store_require_person(db, call->gallery->id, name);
    store_delete_invitations(db, person);
    call_audit(call, db, (AuditEvent){.action = "revoke_invitations", .person = person});
    return cache_commit(call->service->cache, db);
}

static bool read_status(const Call *call, Db *db, InvitationStatus *status) {
    *status = (InvitationStatus){0};
    CollectionRecord collection;
    PersonRecord person;
    if (!store_find_invitation(db, call->key.hash, &status->invitation) ||
        !store_collection(db, call->gallery->id, &collection) ||
        !store_person(db, call->key.invitee, &person))
        return db_fail(db, FACED_UNAUTHENTICATED, "invalid_key",
                       "That invitation has been revoked.");
    if (invitation_is_blocked(&status->invitation))
        return db_fail(db, FACED_FORBIDDEN, "invitation_blocked",
                       "Too many of this invitation's faces were not the person's. Ask for a new "
                       "one.");
    copy_text(status->identity, person.summary.name);
    copy_text(status->display_name, person.summary.display_name);
    status->needs_consent = *collection.policy.consent_text;
    copy_text(status->consent_text,
              status->needs_consent ? collection.policy.consent_text : PLAIN_CONSENT);
    status->consented = store_has_consent(db, &call->key, status->consent_text);
    return db_ok(db);
}

bool invitation_status(const Call *call, InvitationStatus *status) {
    Db *db = store_read(call->service->store, call->error);
    const bool read = db && read_status(call, db, status);
    return store_end(db) && read;
}

bool invitation_consent(const Call *call, const char *text) {
    Db *db = store_write(call->service->store, call->error);
    InvitationStatus status;
    if (!db || !read_status(call, db, &status))
        return store_end(db);
    if (strcmp(text, status.consent_text) != 0) {
        db_fail(db, FACED_CONFLICT, "consent_text_changed",
                "That is not the collection's consent text. Read the invitation again.");
    } else if (!status.consented) {
        store_add_consent(db, &call->key, text);
        call_audit(call, db, (AuditEvent){.action = "consent", .person = call->key.invitee});
    }
    return cache_commit(call->service->cache, db);
}

static bool check_unspent(const Invitation *invitation, FacedError *error) {
    return invitation->faces_left > 0 ||
           faced_fail(error, FACED_FORBIDDEN, "invitation_used",
                      "This invitation has added all the faces that it may.");
}

bool invitation_advise(const Call *call, FacedBytes file, Advice *advice) {
    const FacedRecipe *recipe = &call->gallery->recipe;
    const LivenessRule rule = liveness_rule(call);
    FacedExtractOptions options = {.pick = FACED_PICK_ONLY};
    InvitationStatus status;
    Turn turn;
    if (!invitation_status(call, &status) || !check_unspent(&status.invitation, call->error) ||
        !gallery_usable(call->gallery, call->error) || !liveness_prepare(call, rule, &options) ||
        !turn_begin_on_file(call, recipe->input, file, &turn))
        return false;
    FacedSample sample;
    FacedError error;
    const bool good = faced_capture(recipe, &turn.frame, &options, &sample, &error) &&
                      faced_quality_check(&sample.quality, &error) &&
                      liveness_check(rule, sample.liveness, &error);
    turn_end(&turn);
    *advice = (Advice){.quality = sample.quality};
    faced_sample_free(&sample);
    if (!good)
        *(error.kind == FACED_UNUSABLE ? &advice->refusal : call->error) = error;
    return good || advice->refusal.code;
}

static bool refuse_other(FacedError *error) {
    return faced_fail(error, FACED_FORBIDDEN, "forbidden", "This invitation is for someone else.");
}

bool invitation_name(const Call *call, PersonName *name) {
    InvitationStatus status;
    if (!invitation_status(call, &status))
        return false;
    if (*name->text && strcmp(name->text, status.identity) != 0)
        return refuse_other(call->error);
    return person_name_normalise(status.identity, name, call->error);
}

bool invitation_permits(const Call *call, Db *db, const Upload *upload, FacedError *refusal) {
    InvitationStatus status;
    if (!read_status(call, db, &status))
        return false;
    if (upload->person != call->key.invitee)
        return refuse_other(refusal);
    // A retry of the last face must succeed too.
    if (upload->known)
        return true;
    if (status.needs_consent && !status.consented)
        return faced_fail(refusal, FACED_FORBIDDEN, "consent_required",
                          "The person has not agreed to the collection's consent text. Open the "
                          "invitation's link, or send it to /v1/invitation/consent.");
    return check_unspent(&status.invitation, refusal);
}

void invitation_count(const Call *call, Db *db, size_t added, const char *refusal) {
    Invitation invitation;
    if (!store_find_invitation(db, call->key.hash, &invitation))
        return;
    invitation.faces_left -= (int64_t)added;
    invitation.refusals += refusal && (strcmp(refusal, "face_of_other_person") == 0 ||
                                       strcmp(refusal, "face_mismatch") == 0);
    store_update_invitation(db, &invitation);
    if (invitation_is_blocked(&invitation))
        call_audit(call, db,
                   (AuditEvent){.action = "block_invitation", .person = call->key.invitee});
}
