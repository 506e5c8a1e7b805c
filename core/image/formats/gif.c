// GIF, on giflib. It is read record by record and only as far as the first frame, because
// DGifSlurp would decode every frame, of any size.
#include "core/image/formats/formats.h"

#include <gif_lib.h>
#include <string.h>

static int on_read(GifFileType *gif, GifByteType *destination, int size) {
    return faced_bytes_take(gif->UserData, destination, (size_t)size) ? size : 0;
}

static bool explain_failure(FacedReading *reading, int code) {
    if (code == D_GIF_ERR_NOT_ENOUGH_MEM)
        return faced_out_of_memory(reading->error);
    return faced_reading_damaged(reading, code ? GifErrorString(code) : "it holds no picture");
}

static bool read_extension(GifFileType *gif, GraphicsControlBlock *control) {
    int code;
    GifByteType *block;
    if (!DGifGetExtension(gif, &code, &block))
        return false;
    if (code == GRAPHICS_EXT_FUNC_CODE && block)
        DGifExtensionToGCB(block[0], block + 1, control);
    while (block)
        if (!DGifGetExtensionNext(gif, &block))
            return false;
    return true;
}

static bool find_first_frame(GifFileType *gif, GraphicsControlBlock *control) {
    GifRecordType type;
    while (DGifGetRecordType(gif, &type)) {
        if (type == IMAGE_DESC_RECORD_TYPE)
            return DGifGetImageDesc(gif);
        if (type != EXTENSION_RECORD_TYPE || !read_extension(gif, control))
            break;
    }
    return false;
}

// The indices are read into the start of the row, and widened from its end.
static bool draw_row(GifFileType *gif, const ColorMapObject *palette, int transparent,
                     uint8_t *row) {
    if (!DGifGetLine(gif, row, gif->Image.Width))
        return false;
    for (int x = gif->Image.Width - 1; x >= 0; x--) {
        int index = row[x];
        GifColorType colour =
            index < palette->ColorCount ? palette->Colors[index] : (GifColorType){0};
        uint8_t pixel[4] = {colour.Red, colour.Green, colour.Blue, index == transparent ? 0 : 255};
        memcpy(row + 4 * x, pixel, sizeof pixel);
    }
    return true;
}

static bool draw_frame(FacedReading *reading, GifFileType *gif, int transparent) {
    static const struct {
        int first, step;
    } passes[] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}}; // plain, then the interlaced four
    const GifImageDesc *frame = &gif->Image;
    const ColorMapObject *palette = frame->ColorMap ? frame->ColorMap : gif->SColorMap;
    if (!palette || frame->Width == 0 || frame->Height == 0)
        return faced_reading_damaged(reading, "its first frame has no palette or no pixels");
    for (int pass = frame->Interlace ? 1 : 0; pass <= (frame->Interlace ? 4 : 0); pass++)
        for (int y = passes[pass].first; y < frame->Height; y += passes[pass].step)
            if (!draw_row(gif, palette, transparent,
                          faced_image_row(&reading->image, frame->Top + y) + 4 * frame->Left))
                return explain_failure(reading, gif->Error);
    return true;
}

static bool read_first_frame(FacedReading *reading, GifFileType *gif) {
    GraphicsControlBlock control = {.TransparentColor = NO_TRANSPARENT_COLOR};
    if (!find_first_frame(gif, &control))
        return explain_failure(reading, gif->Error);
    int width = FACED_MAX(gif->SWidth, gif->Image.Left + gif->Image.Width);
    int height = FACED_MAX(gif->SHeight, gif->Image.Top + gif->Image.Height);
    return faced_reading_measure(reading, width, height) &&
           (!reading->options || (faced_reading_allocate_canvas(reading, width, height) &&
                                  draw_frame(reading, gif, control.TransparentColor)));
}

bool faced_read_gif(FacedReading *reading) {
    FacedBytes unread = reading->file;
    int code = 0;
    GifFileType *gif = DGifOpen(&unread, on_read, &code);
    if (!gif)
        return explain_failure(reading, code);
    bool ok = read_first_frame(reading, gif);
    DGifCloseFile(gif, &code);
    return ok;
}
