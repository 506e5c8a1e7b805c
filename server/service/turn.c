#include "server/service/turn.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"

enum {
    LARGE_PIXELS = 2200000, // above a 1080p frame
    // An image that takes no more than this to decode needs only one visit to the sandbox.
    SMALL_MEMORY = 1 << 20,
    SMALL_FILE = 64 << 10,
};

static bool enter(const Call *call, Lane lane, size_t memory, Turn *turn) {
    Gate *gate = call->service->lanes[lane];
    const double started = clock_seconds();
    call->service->load.request_at = started;
    if (!gate_enter_with(gate, call->share, memory, call->deadline, call->error))
        return false;
    metrics_stage(METRIC_STAGE_QUEUE, started);
    turn->gate = gate;
    turn->share = call->share;
    return true;
}

static Lane lane_for(int width, int height, Lane usual) {
    return (int64_t)width * height > LARGE_PIXELS ? LANE_LARGE : usual;
}

// A PNG is often as large as its pixels, and its head is enough to learn their number. If that
// fails, the whole file will tell why.
static bool measure_by_head(const Call *call, FacedBytes head, Lane *lane, size_t *memory,
                            Turn *turn) {
    if (!enter(call, *lane, 0, turn))
        return false;
    size_t needed = 0;
    if (sandbox_decode(call->service->sandbox, call->share, head, 1, 1, &needed, &turn->pixels,
                       &(FacedError){0})) {
        *lane = lane_for(turn->pixels.width, turn->pixels.height, LANE_PHOTO);
        *memory = needed;
    }
    turn_end(turn);
    return true;
}

// Only a worker may read the header, so an image's size is not known until it has had a first turn.
// A larger image then waits again, in the lane and for the memory that its size calls for. The
// worker's copy of the file is not counted again: a body is charged twice its size, which covers a
// bare file and all but a quarter of what base64 holds.
static bool decode_in_sandbox(const Call *call, FacedBytes file, bool photo, Turn *turn) {
    size_t memory = 0;
    Lane lane = photo || file.size > SMALL_FILE ? LANE_PHOTO : LANE_SANDBOX;
    if (faced_image_is_png(file) && file.size > SMALL_MEMORY &&
        !measure_by_head(call, (FacedBytes){file.data, SMALL_FILE}, &lane, &memory, turn))
        return false;
    for (int visit = 0; visit < 2; visit++) {
        // The other lanes have enough places to fill the cores.
        const int cores = lane == LANE_LARGE ? call->service->options.threads : 1;
        const size_t counted = memory;
        memory = FACED_MAX(memory, (size_t)SMALL_MEMORY);
        if (!enter(call, lane, counted, turn) ||
            !sandbox_decode(call->service->sandbox, call->share, file, photo ? 3 : 1, cores,
                            &memory, &turn->pixels, call->error)) {
            turn_end(turn);
            return false;
        }
        if (turn->pixels.pixels) {
            turn->frame = faced_frame_of_pixels(&turn->pixels);
            return true;
        }
        lane = lane_for(turn->pixels.width, turn->pixels.height, LANE_PHOTO);
        turn_end(turn);
    }
    return faced_fail(call->error, FACED_UNUSABLE, "bad_image",
                      "The decoder gave two sizes for this file. Save it as a JPEG.");
}

bool turn_begin(const Call *call, Lane lane, Turn *turn) {
    *turn = (Turn){0};
    return enter(call, lane, 0, turn);
}

bool turn_begin_on_file(const Call *call, FacedInput input, FacedBytes file, Turn *turn) {
    *turn = (Turn){.frame.file = file};
    if (input == FACED_INPUT_MATRIX)
        return enter(call, LANE_QUICK, 0, turn);
    const bool photo = input == FACED_INPUT_PHOTO;
    if (!faced_image_is_jpeg(file))
        return decode_in_sandbox(call, file, photo, turn);
    FacedFrame *frame = &turn->frame;
    return faced_frame_of_file(file, call->service->options.max_pixels, frame, call->error) &&
           enter(call, lane_for(frame->width, frame->height, photo ? LANE_PHOTO : LANE_QUICK),
                 frame->memory, turn);
}

void turn_end(Turn *turn) {
    faced_image_free(&turn->pixels);
    if (turn->gate) {
        budget_repay(turn->share);
        gate_leave(turn->gate);
    }
    *turn = (Turn){0};
}
