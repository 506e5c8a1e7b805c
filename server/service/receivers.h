// Setting where events go.
#pragma once

#include "server/service/service.h"
#include "server/store/receivers.h"

// NULL keeps a value.
typedef struct {
    const char *url, *username, *password;
    const unsigned *events;
    const bool *enabled;
    const char *collection, *topic, *discovery_topic; // for a new receiver alone
} ReceiverChange;

// `waiting` counts its events. The receiver lasts only for the visit.
typedef void ReceiverVisitor(void *context, const Receiver *receiver, int64_t waiting);

bool receivers_list(const Call *call, Page *page, ReceiverVisitor *visit, void *context);
bool receiver_get(const Call *call, const char *id, ReceiverVisitor *visit, void *context);
// The change must have a URL.
bool receiver_create(const Call *call, const ReceiverChange *change, Receiver *receiver);
// Also has all that waits tried again at once.
bool receiver_change(const Call *call, const char *id, const ReceiverChange *change);
// Also tries, once, to make a broker forget what it retains.
bool receiver_delete(const Call *call, const char *id);
// Sends one event past the outbox. `failure` gets a code if it was not delivered.
bool receiver_test(const Call *call, const char *id, FacedError *failure);
