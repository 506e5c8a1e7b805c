// Where events go. Times are Unix time in milliseconds. See store.h for failure and lifetimes.
#pragma once

#include "server/base/ids.h"
#include "server/base/names.h"
#include "server/store/store.h"

typedef enum { RECEIVER_WEBHOOK, RECEIVER_MQTT } ReceiverKind;
// In order, ended by NULL.
extern const char *const receiver_kind_names[];

enum {
    MAX_RECEIVERS = 16,
    RECEIVER_URL_SIZE = 2000 + 1,
    CREDENTIAL_SIZE = 1000 + 1,
    TOPIC_SIZE = 100 + 1,
    WEBHOOK_SECRET_SIZE = 32,
};

// It owns no memory, and borrows none.
typedef struct {
    int64_t id, revision, created_at; // set by the store
    IdText uuid;
    ReceiverKind kind;
    char url[RECEIVER_URL_SIZE]; // without credentials
    char username[CREDENTIAL_SIZE], password[CREDENTIAL_SIZE];
    uint8_t secret[WEBHOOK_SECRET_SIZE];
    char collection[COLLECTION_NAME_SIZE]; // empty for all
    unsigned events;                       // the EventTypes that it wants
    bool enabled;
    char topic[TOPIC_SIZE], discovery_topic[TOPIC_SIZE];

    int64_t dropped, delivered_at, failed_at; // a time of 0 is never
    char failure[sizeof(FacedError){0}.message];
} Receiver;

// Oldest first, from the one after the id `after`.
bool store_next_receiver(Db *db, int64_t after, Receiver *receiver);
// Fails the transaction if there is none.
bool store_require_receiver(Db *db, const char *uuid, Receiver *receiver);
// False once it has been changed or deleted.
bool store_is_current_receiver(Db *db, const Receiver *receiver);
int64_t store_count_receivers(Db *db);
// True if any receiver is told of this collection.
bool store_has_receiver(Db *db, int64_t collection);

// Adds it if it has no id, and gives it a new revision.
void store_save_receiver(Db *db, Receiver *receiver);
void store_delete_receiver(Db *db, int64_t id);
// `failure` is NULL for a delivery.
void store_note_attempt(Db *db, int64_t id, const char *failure);
// Unless an admin has changed it meanwhile.
void store_disable_receiver(Db *db, const Receiver *receiver);
