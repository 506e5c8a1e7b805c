// Publishes to an MQTT broker with QoS 1, and waits for each acknowledgement. libmosquitto's own
// loop is not used, since it cannot wait on a descriptor above 1023.
#include "server/base/clock.h"
#include "server/events/link.h"
#include "server/events/message.h"
#include "server/events/topics.h"

#include <curl/curl.h>
#include <errno.h>
#include <mosquitto.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum { KEEPALIVE_SECONDS = 30, POLL_MILLISECONDS = 100, PORT = 1883, TLS_PORT = 8883 };

typedef struct Broker {
    struct mosquitto *client;
    bool answered; // what was sent last
    int refusal;   // the broker's code for refusing the connection, or 0
} Broker;

static void on_connect(struct mosquitto *client, void *context, int code) {
    (void)client;
    Broker *broker = context;
    broker->refusal = code;
    broker->answered = true;
}

static void on_publish(struct mosquitto *client, void *context, int id) {
    (void)client, (void)id;
    ((Broker *)context)->answered = true;
}

void mqtt_close(Link *link) {
    if (link->broker && link->broker->client) {
        mosquitto_disconnect(link->broker->client);
        mosquitto_destroy(link->broker->client);
    }
    free(link->broker);
    link->broker = NULL;
}

// Takes the result of a call of libmosquitto.
static bool check(Link *link, int result, FacedError *error) {
    const int refusal = link->broker->refusal;
    if (!result && !refusal)
        return true;
    const char *cause = refusal ? mosquitto_connack_string(refusal) : mosquitto_strerror(result);
    const size_t length = strlen(cause);
    faced_error_set(error, FACED_UNAVAILABLE, "not_delivered", "The broker cannot be used: %.*s.",
                    (int)length - (cause[length - 1] == '.'), cause);
    mqtt_close(link);
    return false;
}

static int exchange(struct mosquitto *client, int milliseconds) {
    struct pollfd peer = {mosquitto_socket(client),
                          mosquitto_want_write(client) ? POLLIN | POLLOUT : POLLIN, 0};
    poll(&peer, 1, milliseconds);
    int result = peer.revents ? mosquitto_loop_read(client, 1) : 0;
    if (!result && (peer.revents & POLLOUT))
        result = mosquitto_loop_write(client, 1);
    // libmosquitto would go on with a TLS handshake on a connection that was refused.
    if (!result && (peer.revents & POLLHUP))
        result = MOSQ_ERR_CONN_LOST;
    return result ? result : mosquitto_loop_misc(client);
}

// Takes the result of the call that sent something.
static bool await_answer(Link *link, int result, FacedError *error) {
    Broker *broker = link->broker;
    const double deadline = clock_seconds() + LINK_SECONDS;
    while (!result && !broker->answered)
        if (*link->stopping || clock_seconds() > deadline) {
            errno = ETIMEDOUT;
            result = MOSQ_ERR_ERRNO;
        } else {
            result = exchange(broker->client, POLL_MILLISECONDS);
        }
    broker->answered = false;
    return check(link, result, error);
}

// libmosquitto sets TLS up in the first connection that gets that far, and has no lock for it.
static int dial(struct mosquitto *client, const char *host, int port, bool secure) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static atomic_bool has_tls;
    if (!secure || has_tls)
        return mosquitto_connect_async(client, host, port, KEEPALIVE_SECONDS);
    pthread_mutex_lock(&lock);
    const int result = mosquitto_connect_async(client, host, port, KEEPALIVE_SECONDS);
    if (!result || result == MOSQ_ERR_TLS)
        has_tls = true;
    pthread_mutex_unlock(&lock);
    return result;
}

static int start_connecting(struct mosquitto *client, const Receiver *receiver) {
    const bool secure = strncmp(receiver->url, "mqtts", strlen("mqtts")) == 0;
    CURLU *url = curl_url();
    char *host = NULL, *port = NULL;
    int result = MOSQ_ERR_NOMEM;
    if (url && !curl_url_set(url, CURLUPART_URL, receiver->url, CURLU_NON_SUPPORT_SCHEME) &&
        !curl_url_get(url, CURLUPART_HOST, &host, 0)) {
        curl_url_get(url, CURLUPART_PORT, &port, 0);
        host[strcspn(host, "]")] = 0; // an IPv6 address is in brackets
        result = mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
        if (!result && secure)
            result = mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
        if (!result && *receiver->username)
            result = mosquitto_username_pw_set(client, receiver->username, receiver->password);
        const int number = port ? (int)strtol(port, NULL, 10) : secure ? TLS_PORT : PORT;
        if (!result)
            result = dial(client, host + (*host == '['), number, secure);
    }
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
    return result;
}

static void start_library(void) {
    mosquitto_lib_init();
}

bool mqtt_tend(Link *link, FacedError *error) {
    if (link->broker)
        return check(link, exchange(link->broker->client, 0), error);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    // Random, since a broker drops a client when another comes with its id.
    IdText random;
    Broker *broker = NULL;
    if (!id_generate_text(&random, error) ||
        !(link->broker = broker = faced_allocate(sizeof *broker, error)))
        return false;
    char id[24];
    snprintf(id, sizeof id, "faced%.8s", random.text);
    if (!(broker->client = mosquitto_new(id, true, broker)))
        return check(link, MOSQ_ERR_NOMEM, error);
    mosquitto_connect_callback_set(broker->client, on_connect);
    mosquitto_publish_callback_set(broker->client, on_publish);
    return await_answer(link, start_connecting(broker->client, link->receiver), error);
}

// Frees the payload.
static bool publish(Link *link, Topic topic, FacedBuffer *payload, bool retained,
                    FacedError *error) {
    const bool ok = mqtt_tend(link, error) &&
                    await_answer(link,
                                 mosquitto_publish(link->broker->client, NULL, topic.text,
                                                   (int)payload->size, payload->data, 1, retained),
                                 error);
    faced_buffer_free(payload);
    return ok;
}

LinkOutcome mqtt_send(Link *link, const Event *event, FacedError *error) {
    FacedBuffer body = {0};
    return message_body(event, &body, error) &&
                   publish(link, topic_of_event(link->receiver, event), &body, false, error)
               ? LINK_DELIVERED
               : LINK_DOWN;
}

// An empty payload ends what is retained, and removes the sensor from Home Assistant.
bool mqtt_retain(Link *link, const LastVisitor *visitor, FacedError *error) {
    const Receiver *receiver = link->receiver;
    const bool removed = visitor->state == VISITOR_REMOVED;
    FacedBuffer payload = {0};
    if (*receiver->discovery_topic &&
        !((removed || describe_sensor(receiver, visitor, &payload, error)) &&
          publish(link, topic_of_sensor(receiver, visitor), &payload, true, error)))
        return false;
    return (removed || describe_visitor(visitor, &payload, error)) &&
           publish(link, topic_of_visitor(receiver, visitor), &payload, true, error);
}
