// A connection to one receiver, of either kind, which is made when it is first needed. It belongs
// to one thread. No call takes much longer than LINK_SECONDS for each message, apart from looking
// up a host's name, and no error holds the receiver's address or credentials.
#pragma once

#include "server/store/outbox.h"
#include "server/store/receivers.h"

#include <stdatomic.h>

enum { LINK_SECONDS = 15 };

// Starts as all zeros but for the first two fields, which it borrows.
typedef struct {
    const Receiver *receiver;
    const atomic_bool *stopping; // ends any wait within about a second
    void *curl;
    struct Broker *broker; // NULL while it is not connected
    double retry_after;    // the seconds that the receiver's last reply asked for, or 0
} Link;

typedef enum {
    LINK_DELIVERED,
    LINK_REFUSED, // the receiver is there, and would not take this message
    LINK_DOWN,    // it would take none at present
    LINK_GONE,    // it wants no more
} LinkOutcome;

// webhook.c
LinkOutcome webhook_send(Link *link, const Event *event, FacedError *error);
void webhook_close(Link *link);

// mqtt.c. After a failure the link is not connected.
LinkOutcome mqtt_send(Link *link, const Event *event, FacedError *error);
// Replaces what the broker retains of a camera.
bool mqtt_retain(Link *link, const LastVisitor *visitor, FacedError *error);
// Connects, or keeps the connection alive. Call it every few seconds.
bool mqtt_tend(Link *link, FacedError *error);
void mqtt_close(Link *link);

static inline LinkOutcome link_send(Link *link, const Event *event, FacedError *error) {
    return (link->receiver->kind == RECEIVER_MQTT ? mqtt_send : webhook_send)(link, event, error);
}

static inline void link_close(Link *link) {
    webhook_close(link);
    mqtt_close(link);
}
