#include "server/service/gauges.h"

#include "server/base/metrics.h"
#include "server/service/trainer.h"

#include <string.h>

enum { FACES, IDENTITIES, MODEL, TRAINING, GAUGES };

static const struct {
    const char *name, *help;
} gauges[GAUGES] = {
    [FACES] = {"faced_gallery_faces", "Enrolled faces."},
    [IDENTITIES] = {"faced_gallery_identities", "Enrolled people."},
    [MODEL] = {"faced_model_version", "The number of the serving model."},
    [TRAINING] = {"faced_training_running", "1 while the collection trains."},
};

static double measure(Service *service, Gallery *gallery, int gauge) {
    GalleryStatus status = gallery_status(gallery);
    switch (gauge) {
    case FACES:
        return (double)status.faces;
    case IDENTITIES:
        return (double)status.people;
    case MODEL:
        return (double)status.record.model.version;
    default:
        return strcmp(trainer_status(service->trainer, &status).state, "running") == 0;
    }
}

static bool write_galleries(Service *service, int gauge, FacedBuffer *text, FacedError *error) {
    bool ok = metrics_write_gauge(text, gauges[gauge].name, gauges[gauge].help, error);
    int64_t id = 0;
    for (Gallery *gallery; ok && (gallery = mirror_gallery_after(service->mirror, id));) {
        id = gallery->id;
        ok = metrics_write_value(text, gauges[gauge].name, "collection", gallery->name,
                                 measure(service, gallery, gauge), error);
        gallery_release(gallery);
    }
    return ok;
}

static bool write_queues(Service *service, FacedBuffer *text, FacedError *error) {
    static const char name[] = "faced_queue_length";
    static const char *const lanes[LANE_COUNT] = {"quick", "photo", "large", "sandbox"};
    bool ok = metrics_write_gauge(text, name, "Requests that wait for their turn.", error);
    for (int lane = 0; ok && lane < LANE_COUNT; lane++)
        ok = metrics_write_value(text, name, "lane", lanes[lane],
                                 gate_waiting(service->lanes[lane]), error);
    return ok;
}

bool gauges_write(Service *service, FacedBuffer *text, FacedError *error) {
    bool ok = metrics_write(text, error) && write_queues(service, text, error);
    for (int gauge = 0; ok && gauge < GAUGES; gauge++)
        ok = write_galleries(service, gauge, text, error);
    return ok;
}
