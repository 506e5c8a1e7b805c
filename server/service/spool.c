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

static bool write_buffer(FILE *file, const FacedBuffer *buffer) {
    return !buffer->size || fwrite(buffer->data, buffer->size, 1, file) == 1;
}

static bool write_sample(FILE *file, const FacedSample *sample, off_t *offset) {
    return fseeko(file, 0, SEEK_END) == 0 && (*offset = ftello(file)) >= 0 &&
           fwrite(sample, sizeof *sample, 1, file) == 1 && write_buffer(file, &sample->crop) &&
           write_buffer(file, &sample->landmarks) && write_buffer(file, &sample->values) &&
           fflush(file) == 0;
}

bool spool_put(Spool *spool, FacedSample *sample, SpooledSample *spooled, FacedError *error) {
    size_t size = sample->crop.capacity + sample->landmarks.capacity + sample->values.capacity;
    spooled->in_file = spool->kept + size > KEPT_BYTES;
    if (spooled->in_file)
        return ((spool->file || open_file(spool)) &&
                write_sample(spool->file, sample, &spooled->offset)) ||
               failed(error);
    if (!budget_charge(spool->share, size, error))
        return false;
    spool->kept += size;
    spooled->kept = *sample;
    *sample = (FacedSample){0};
    return true;
}

static bool read_buffer(FILE *file, size_t size, FacedBuffer *buffer, FacedError *error) {
    if (!faced_buffer_reserve(buffer, size, error))
        return false;
    buffer->size = size;
    return !size || fread(buffer->data, size, 1, file) == 1 || failed(error);
}

static bool read_sample(FILE *file, off_t offset, FacedSample *sample, FacedError *error) {
    FacedSample written;
    if (fseeko(file, offset, SEEK_SET) != 0 || fread(&written, sizeof written, 1, file) != 1)
        return failed(error);
    *sample = written;
    sample->crop = sample->landmarks = sample->values = (FacedBuffer){0};
    if (read_buffer(file, written.crop.size, &sample->crop, error) &&
        read_buffer(file, written.landmarks.size, &sample->landmarks, error) &&
        read_buffer(file, written.values.size, &sample->values, error))
        return true;
    faced_sample_free(sample);
    return false;
}

bool spool_take(Spool *spool, SpooledSample *spooled, FacedSample *sample, FacedError *error) {
    *sample = spooled->kept;
    spooled->kept = (FacedSample){0};
    return !spooled->in_file || read_sample(spool->file, spooled->offset, sample, error);
}

void spool_close(Spool *spool) {
    if (spool->file)
        fclose(spool->file);
    spool->file = NULL;
}
