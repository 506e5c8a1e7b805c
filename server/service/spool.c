// In the file a sample is its struct, whose pointers mean nothing, and then its buffers' bytes.
#include "server/service/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// More than the largest sample, so that a single enrolment needs no file.
enum { KEPT_BYTES = 512 << 10 };

static bool failed(FacedError *error) {
    if (errno == ENOSPC || errno == EDQUOT)
        return faced_fail(error, FACED_NO_SPACE, "disk_full",
                          "The server's disk is full. Make room in its data folder and try again.");
    return faced_fail(error, FACED_UNAVAILABLE, "storage_failed",
                      "The batch cannot be put aside (%s). Check the server's disk and the "
                      "permissions of its data folder.",
                      strerror(errno));
}

static bool open_file(Spool *spool) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/batch-XXXXXX", spool->folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    if (unlink(path) != 0 || !(spool->file = fdopen(descriptor, "w+")))
        close(descriptor);
    return spool->file;
}

bool spool_put(Spool *spool, FacedSample *sample, SpooledSample *spooled, FacedError *error) {
    size_t size = sample->crop.capacity + sample->landmarks.capacity + sample->values.capacity;
    spooled->in_file = spool->kept + size > KEPT_BYTES;
    if (!spooled->in_file) {
        if (!budget_charge(spool->share, size, error))
            return false;
        spool->kept += size;
        spooled->kept = *sample;
        *sample = (FacedSample){0};
        return true;
    }
    if ((!spool->file && !open_file(spool)) || fseeko(spool->file, 0, SEEK_END) != 0 ||
        (spooled->offset = ftello(spool->file)) < 0 ||
        fwrite(sample, sizeof *sample, 1, spool->file) != 1)
        return failed(error);
    const FacedBuffer *buffers[] = {&sample->crop, &sample->landmarks, &sample->values};
    for (size_t i = 0; i < FACED_COUNT(buffers); i++)
        if (buffers[i]->size && fwrite(buffers[i]->data, buffers[i]->size, 1, spool->file) != 1)
            return failed(error);
    return fflush(spool->file) == 0 || failed(error);
}

bool spool_take(Spool *spool, SpooledSample *spooled, FacedSample *sample, FacedError *error) {
    *sample = spooled->kept;
    spooled->kept = (FacedSample){0};
    if (!spooled->in_file)
        return true;
    FacedSample written;
    if (fseeko(spool->file, spooled->offset, SEEK_SET) != 0 ||
        fread(&written, sizeof written, 1, spool->file) != 1)
        return failed(error);
    *sample = written;
    FacedBuffer *buffers[] = {&sample->crop, &sample->landmarks, &sample->values};
    bool ok = true;
    for (size_t i = 0; i < FACED_COUNT(buffers); i++) {
        size_t size = buffers[i]->size;
        *buffers[i] = (FacedBuffer){0};
        ok = ok && faced_buffer_reserve(buffers[i], size, error) &&
             (!size || fread(buffers[i]->data, size, 1, spool->file) == 1 || failed(error));
        buffers[i]->size = size;
    }
    if (!ok)
        faced_sample_free(sample);
    return ok;
}

void spool_close(Spool *spool) {
    if (spool->file)
        fclose(spool->file);
    spool->file = NULL;
}

bool sample_copy(const FacedSample *sample, FacedSample *copy, FacedError *error) {
    *copy = *sample;
    copy->crop = copy->landmarks = copy->values = (FacedBuffer){0};
    return faced_buffer_append(&copy->crop, sample->crop.data, sample->crop.size, error) &&
           faced_buffer_append(&copy->landmarks, sample->landmarks.data, sample->landmarks.size,
                               error) &&
           faced_buffer_append(&copy->values, sample->values.data, sample->values.size, error);
}
