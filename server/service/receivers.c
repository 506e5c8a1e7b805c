#include "server/service/receivers.h"

#include "server/base/log.h"
#include "server/base/text.h"
#include "server/events/link.h"

#include <curl/curl.h>
#include <string.h>

static bool invalid(FacedError *error, const char *field, const char *rule) {
    return faced_fail(error, FACED_INVALID, "invalid_field", "\"%s\" must %s.", field, rule);
}

// NULL keeps the text.
static bool set_text(char *text, size_t size, const char *value, const char *field,
                     FacedError *error) {
    return !value || (size_t)snprintf(text, size, "%s", value) < size ||
           faced_fail(error, FACED_INVALID, "invalid_field", "\"%s\" may have at most %zu bytes.",
                      field, size - 1);
}

// Moves a part, if it is there, out of the URL.
static bool take_part(CURLU *url, CURLUPart part, char text[CREDENTIAL_SIZE], FacedError *error) {
    char *value = NULL;
    curl_url_get(url, part, &value, CURLU_URLDECODE);
    const bool ok = set_text(text, CREDENTIAL_SIZE, value, "url", error) &&
                    (!curl_url_set(url, part, NULL, 0) || faced_out_of_memory(error));
    curl_free(value);
    return ok;
}

static bool set_url(Receiver *receiver, const char *text, FacedError *error) {
    static const char *const schemes[] = {"http", "https", "mqtt", "mqtts", NULL};
    CURLU *url = curl_url();
    char *scheme = NULL, *whole = NULL;
    int choice = 0;
    const char *rest = strstr(text, "://"), *path = rest ? strpbrk(rest + 3, "/?#") : NULL;
    bool ok = url && rest && path != rest + 3 &&
              !curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME) &&
              !curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) &&
              text_to_choice(scheme, schemes, &choice);
    const ReceiverKind kind = choice < 2 ? RECEIVER_WEBHOOK : RECEIVER_MQTT;
    if (!ok || (kind == RECEIVER_MQTT && path && strcmp(path, "/") != 0))
        ok = invalid(error, "url",
                     "be like https://HOST/PATH for a webhook, or like mqtt://HOST:PORT, with "
                     "mqtts for TLS");
    else if (receiver->id && kind != receiver->kind)
        ok = invalid(error, "url", "stay of its kind. Add another receiver");
    receiver->kind = kind;
    ok = ok && take_part(url, CURLUPART_USER, receiver->username, error) &&
         take_part(url, CURLUPART_PASSWORD, receiver->password, error) &&
         (!curl_url_get(url, CURLUPART_URL, &whole, CURLU_URLENCODE) ||
          faced_out_of_memory(error)) &&
         set_text(receiver->url, sizeof receiver->url, whole, "url", error);
    curl_free(scheme);
    curl_free(whole);
    curl_url_cleanup(url);
    return ok;
}

static bool set_topic(const Receiver *receiver, char topic[TOPIC_SIZE], const char *value,
                      const char *field, FacedError *error) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
    if (receiver->kind != RECEIVER_MQTT) {
        *topic = 0;
        return !value || invalid(error, field, "be left out, since it is for MQTT");
    }
    if (value && (value[strspn(value, allowed)] || (!*value && topic == receiver->topic)))
        return invalid(error, field, "consist of letters, digits and the characters - _ . /");
    return set_text(topic, TOPIC_SIZE, value, field, error);
}

static bool apply(Receiver *receiver, const ReceiverChange *change, FacedError *error) {
    receiver->events = change->events ? *change->events : receiver->events;
    receiver->enabled = change->enabled ? *change->enabled : receiver->enabled;
    if ((change->url && !set_url(receiver, change->url, error)) ||
        !set_text(receiver->username, CREDENTIAL_SIZE, change->username, "username", error) ||
        !set_text(receiver->password, CREDENTIAL_SIZE, change->password, "password", error))
        return false;
    return (text_valid(text_bytes(receiver->username)) &&
            text_valid(text_bytes(receiver->password))) ||
           invalid(error, "url", "have credentials in UTF-8");
}

static void audit(const Call *call, Db *db, const char *action, const Receiver *receiver) {
    call_audit(call, db, (AuditEvent){.action = action, .subject = receiver->uuid.text});
}

bool receivers_list(const Call *call, Page *page, ReceiverVisitor *visit, void *context) {
    Db *db = store_read(call->service->store, call->error);
    for (Receiver receiver;
         db && store_next_receiver(db, page->id, &receiver) && page_takes(page, receiver.id);)
        visit(context, &receiver, store_count_events(db, receiver.id));
    return store_end(db);
}

bool receiver_get(const Call *call, const char *id, ReceiverVisitor *visit, void *context) {
    Db *db = store_read(call->service->store, call->error);
    Receiver receiver;
    if (db && store_require_receiver(db, id, &receiver))
        visit(context, &receiver, store_count_events(db, receiver.id));
    return store_end(db);
}

bool receiver_create(const Call *call, const ReceiverChange *change, Receiver *receiver) {
    FacedError *error = call->error;
    *receiver = (Receiver){
        .events = EVENT_ANY, .enabled = true, .topic = "faced", .discovery_topic = "homeassistant"};
    if (!apply(receiver, change, error) ||
        !set_topic(receiver, receiver->topic, change->topic, "topic", error) ||
        !set_topic(receiver, receiver->discovery_topic, change->discovery_topic, "discovery_topic",
                   error) ||
        (change->collection && !collection_name_check(change->collection, error)) ||
        !id_generate_text(&receiver->uuid, error) ||
        !id_random_bytes(receiver->secret, sizeof receiver->secret, error))
        return false;
    copy_text(receiver->collection, change->collection ? change->collection : "");
    Db *db = store_write(call->service->store, error);
    if (!db)
        return false;
    if (change->collection && !store_find_collection(db, change->collection))
        db_fail(db, FACED_NOT_FOUND, "collection_not_found",
                "There is no such collection. Create it first.");
    if (store_count_receivers(db) >= MAX_RECEIVERS)
        db_fail(db, FACED_CONFLICT, "too_many_receivers",
                "There may be at most %d receivers. Delete some.", MAX_RECEIVERS);
    store_save_receiver(db, receiver);
    audit(call, db, "create_receiver", receiver);
    return cache_commit(call->service->cache, db);
}

static void list_visitors(Db *db, const Receiver *receiver, FacedBuffer *visitors) {
    for (LastVisitor visitor = {0}; store_next_last_visitor(db, receiver->id, true, &visitor);)
        db_check(db, faced_buffer_append(visitors, &visitor, sizeof visitor, db_error(db)));
}

static void clear_broker(const Call *call, const Receiver *receiver, const FacedBuffer *visitors) {
    Link link = {.receiver = receiver, .stopping = &call->service->stopping};
    FacedError error;
    for (size_t i = 0; i < visitors->size / sizeof(LastVisitor); i++) {
        LastVisitor visitor = ((const LastVisitor *)visitors->data)[i];
        visitor.state = VISITOR_REMOVED;
        if (!mqtt_retain(&link, &visitor, &error)) {
            log_message(LOG_LEVEL_WARNING,
                        "The former broker of the receiver %s may still retain names. %s",
                        receiver->uuid.text, error.message);
            break;
        }
    }
    link_close(&link);
}

// The new address may lead to the same broker, which must then be told again.
static bool leave_broker(const Call *call, const Receiver *old, const FacedBuffer *visitors) {
    clear_broker(call, old, visitors);
    Db *db = store_write(call->service->store, call->error);
    if (db)
        store_republish_last_visitors(db, old->id);
    return cache_commit(call->service->cache, db);
}

bool receiver_change(const Call *call, const char *id, const ReceiverChange *change) {
    Db *db = store_write(call->service->store, call->error);
    Receiver old;
    FacedBuffer visitors = {0};
    if (db && store_require_receiver(db, id, &old)) {
        Receiver receiver = old;
        db_check(db, apply(&receiver, change, call->error));
        if (strcmp(receiver.url, old.url) != 0)
            list_visitors(db, &old, &visitors);
        store_save_receiver(db, &receiver);
        store_hasten_events(db, receiver.id);
        audit(call, db, "change_receiver", &receiver);
    }
    const bool ok = cache_commit(call->service->cache, db) &&
                    (!visitors.size || leave_broker(call, &old, &visitors));
    faced_buffer_free(&visitors);
    return ok;
}

bool receiver_delete(const Call *call, const char *id) {
    Db *db = store_write(call->service->store, call->error);
    Receiver receiver;
    FacedBuffer visitors = {0};
    if (db && store_require_receiver(db, id, &receiver)) {
        list_visitors(db, &receiver, &visitors);
        store_delete_receiver(db, receiver.id);
        audit(call, db, "delete_receiver", &receiver);
    }
    const bool ok = cache_commit(call->service->cache, db);
    if (ok)
        clear_broker(call, &receiver, &visitors);
    faced_buffer_free(&visitors);
    return ok && jobs_erase(call->service->jobs, 0, call->key.id, call->error);
}

bool receiver_test(const Call *call, const char *id, FacedError *failure) {
    Db *db = store_read(call->service->store, call->error);
    Receiver receiver = {0};
    Event event = {.created_at = clock_milliseconds()};
    if (db)
        store_require_receiver(db, id, &receiver);
    if (!store_end(db) || !id_generate(&event.sighting.uuid, call->error))
        return false;
    Link link = {.receiver = &receiver, .stopping = &call->service->stopping};
    if (link_send(&link, &event, failure) == LINK_DELIVERED)
        failure->code = NULL;
    link_close(&link);
    return true;
}
