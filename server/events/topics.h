// The topics of MQTT, and the retained messages by which Home Assistant shows each camera's last
// visitor. A person's name is in no topic and no template. Safe on any thread.
#pragma once

#include "server/store/outbox.h"
#include "server/store/receivers.h"

typedef struct {
    char text[TOPIC_SIZE + 3 * (COLLECTION_NAME_SIZE + SOURCE_NAME_SIZE) + 32];
} Topic;

Topic topic_of_event(const Receiver *receiver, const Event *event);
Topic topic_of_visitor(const Receiver *receiver, const LastVisitor *visitor);
// Where Home Assistant discovers the camera's sensor.
Topic topic_of_sensor(const Receiver *receiver, const LastVisitor *visitor);

// These append JSON.
bool describe_visitor(const LastVisitor *visitor, FacedBuffer *payload, FacedError *error);
bool describe_sensor(const Receiver *receiver, const LastVisitor *visitor, FacedBuffer *payload,
                     FacedError *error);
