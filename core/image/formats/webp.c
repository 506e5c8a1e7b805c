// WebP, on libwebp. An animation gives its first frame.
#include "core/image/formats/formats.h"

#include <webp/decode.h>
#include <webp/demux.h>

static bool take_exif(FacedReading *reading, const WebPDemuxer *container) {
    WebPChunkIterator exif;
    bool ok = !WebPDemuxGetChunk(container, "EXIF", 1, &exif) ||
              faced_reading_take_exif(reading, (FacedBytes){exif.chunk.bytes, exif.chunk.size});
    WebPDemuxReleaseChunkIterator(&exif);
    return ok;
}

// The demuxer has checked that the frame lies within the canvas.
static bool draw_frame(FacedReading *reading, const WebPIterator *frame) {
    const FacedImage *canvas = &reading->image;
    uint8_t *corner = faced_image_row(canvas, frame->y_offset) + 4 * frame->x_offset;
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return faced_fail(reading->error, FACED_INTERNAL, "internal",
                          "libwebp is not the version that faced was built with. Build it again.");
    config.output.colorspace = MODE_RGBA;
    config.output.is_external_memory = 1;
    config.output.u.RGBA =
        (WebPRGBABuffer){.rgba = corner,
                         .stride = (int)faced_image_row_size(canvas),
                         .size = (size_t)(faced_image_row(canvas, canvas->height) - corner)};
    VP8StatusCode status = WebPDecode(frame->fragment.bytes, frame->fragment.size, &config);
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        return faced_out_of_memory(reading->error);
    return status == VP8_STATUS_OK ||
           faced_reading_damaged(reading, "its pixels cannot be decoded");
}

static bool read_pixels(FacedReading *reading, const WebPDemuxer *container, int width,
                        int height) {
    WebPIterator frame;
    if (!WebPDemuxGetFrame(container, 1, &frame))
        return faced_reading_damaged(reading, "it holds no picture");
    bool ok = faced_reading_allocate_canvas(reading, width, height) && draw_frame(reading, &frame);
    WebPDemuxReleaseIterator(&frame);
    return ok;
}

bool faced_read_webp(FacedReading *reading) {
    WebPDemuxer *container = WebPDemux(&(WebPData){reading->file.data, reading->file.size});
    if (!container)
        return faced_reading_damaged(reading, "its chunks are incomplete");
    int width = (int)WebPDemuxGetI(container, WEBP_FF_CANVAS_WIDTH);
    int height = (int)WebPDemuxGetI(container, WEBP_FF_CANVAS_HEIGHT);
    bool ok = take_exif(reading, container) && faced_reading_measure(reading, width, height) &&
              (!reading->options || read_pixels(reading, container, width, height));
    WebPDemuxDelete(container);
    return ok;
}
