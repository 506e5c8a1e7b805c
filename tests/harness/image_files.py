"""One picture, written as every kind of file that people send."""

import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from harness.drawing import encode as save

ORIENTATION_TAG = 274
# How a camera would have stored the upright picture, for each EXIF orientation.
STORED_AS = {
    2: Image.FLIP_LEFT_RIGHT,
    3: Image.ROTATE_180,
    4: Image.FLIP_TOP_BOTTOM,
    5: Image.TRANSPOSE,
    6: Image.ROTATE_90,
    7: Image.TRANSVERSE,
    8: Image.ROTATE_270,
}


def heic(source, *flags):
    """Converts the bytes of a JPEG or PNG."""
    with tempfile.TemporaryDirectory() as folder:
        original = Path(folder, "in.png" if source.startswith(b"\x89PNG") else "in.jpg")
        original.write_bytes(source)
        converted = Path(folder, "out.heic")
        command = ["heif-enc", "-q", "80", "-p", "preset=ultrafast", *flags, "-o", converted]
        subprocess.run([*command, original], check=True, capture_output=True)
        return converted.read_bytes()


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


def find_box(file, kind):
    start = file.index(kind) - 4
    return file[start : start + int.from_bytes(file[start : start + 4], "big")]


def with_container_orientation(file, orientation):
    """Adds to a HEIC of one image the rotation and mirror boxes that a phone would write."""
    quarter_turns = {3: 2, 5: 3, 6: 3, 7: 3, 8: 1}.get(orientation, 0)
    axis = {2: 1, 4: 0, 5: 1, 7: 0}.get(orientation)
    added = [box(b"irot", bytes([quarter_turns]))]
    added += [] if axis is None else [box(b"imir", bytes([axis]))]
    meta, properties, links = (find_box(file, kind) for kind in (b"meta", b"ipco", b"ipma"))
    old = links[19:]  # each is the number of a property, and 0x80 marks an essential one
    new = old + bytes(0x80 | len(old) + 1 + i for i in range(len(added)))
    both = box(b"ipco", properties[8:] + b"".join(added))
    both += box(b"ipma", links[8:18] + bytes([len(new)]) + new)
    changed = box(b"meta", meta[8:].replace(find_box(file, b"iprp"), box(b"iprp", both)))
    # The new box goes last, so that the offsets of the pixels stay true.
    return file.replace(b"meta", b"free", 1) + changed


def exif_block(orientation):
    return b"Exif\0\0MM\0*" + struct.pack(">IHHHIH6x", 8, 1, ORIENTATION_TAG, 3, 1, orientation)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def turned(picture, format, orientation):
    """A file that shows `picture` only to a reader that follows its orientation."""
    stored = picture.transpose(STORED_AS[orientation]) if orientation > 1 else picture
    exif = exif_block(orientation)
    if format == "HEIC":
        return with_container_orientation(
            turned(picture, "HEIC, EXIF only", orientation), orientation
        )
    if format == "HEIC, EXIF only":
        upright = exif_block(1)
        return heic(save(stored, "JPEG", exif=upright, quality=95)).replace(upright[6:], exif[6:])
    if format == "TIFF":
        return save(stored, format, tiffinfo={ORIENTATION_TAG: orientation})
    if format == "PNG, EXIF last":
        plain = save(stored, "PNG")
        return plain[:-12] + png_chunk(b"eXIf", exif[6:]) + plain[-12:]
    return save(stored, format, exif=exif, quality=95)


def with_alpha(picture, mode):
    """The same to the eye over white: wherever the picture is white, it is transparent black."""
    opaque = np.asarray(picture.convert("L")) < 255
    colours = np.asarray(picture.convert(mode[:-1])).reshape(*opaque.shape, -1)
    return Image.fromarray(np.dstack([colours * opaque[..., None], opaque * np.uint8(255)]))


def with_transparent_index(picture, format):
    levels = picture.convert("L")
    levels.putpalette(np.arange(255, dtype=np.uint8).repeat(3).tobytes() + bytes(3))
    return save(levels, format, transparency=255)


def sixteen_bits(picture):
    return Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)


def bmp_with_bit_fields(picture):
    """As macOS and GIMP write a picture with alpha."""
    rows = with_alpha(picture, "RGBA").tobytes()
    header = struct.pack("<IiiHHI20x", 108, picture.width, -picture.height, 1, 32, 3)
    header += struct.pack("<4I52x", 0xFF, 0xFF00, 0xFF0000, 0xFF000000)
    return b"BM" + struct.pack("<I4xI", 122 + len(rows), 122) + header + rows


def animated(picture, format, **options):
    later = picture.transpose(Image.ROTATE_180)
    return save(picture, format, save_all=True, append_images=[later], **options)


# Each takes an RGB picture and gives a file with exactly its grey levels.
LOSSLESS = {
    "PNG": lambda p: save(p, "PNG"),
    "grey PNG": lambda p: save(p.convert("L"), "PNG"),
    "grey PNG with alpha": lambda p: save(with_alpha(p, "LA"), "PNG"),
    "PNG with alpha": lambda p: save(with_alpha(p, "RGBA"), "PNG"),
    "palette PNG": lambda p: with_transparent_index(p, "PNG"),
    "16-bit PNG": lambda p: save(sixteen_bits(p), "PNG"),
    "animated PNG": lambda p: animated(p, "PNG"),
    "WebP": lambda p: save(p, "WEBP", lossless=True),
    "WebP with alpha": lambda p: save(with_alpha(p, "RGBA"), "WEBP", lossless=True, exact=True),
    "animated WebP": lambda p: animated(p, "WEBP", lossless=True),
    "GIF": lambda p: save(p.convert("L"), "GIF", interlace=False),
    "interlaced GIF": lambda p: save(p.convert("L"), "GIF", interlace=True),
    "transparent GIF": lambda p: with_transparent_index(p, "GIF"),
    "animated GIF": lambda p: animated(p.convert("L"), "GIF"),
    "BMP": lambda p: save(p, "BMP"),
    "grey BMP": lambda p: save(p.convert("L"), "BMP"),
    "32-bit BMP": lambda p: save(p.convert("RGBA"), "BMP"),
    "BMP with alpha": bmp_with_bit_fields,
    "TIFF": lambda p: save(p, "TIFF"),
    "grey TIFF": lambda p: save(p.convert("L"), "TIFF", compression="tiff_lzw"),
    "TIFF with alpha": lambda p: save(with_alpha(p, "RGBA"), "TIFF", compression="tiff_deflate"),
    "grey TIFF with alpha": lambda p: save(with_alpha(p, "LA"), "TIFF"),
    "16-bit TIFF": lambda p: save(sixteen_bits(p), "TIFF"),
    "CMYK TIFF": lambda p: save(p.convert("CMYK"), "TIFF"),
    "TIFF of two pages": lambda p: animated(p, "TIFF"),
    "PGM": lambda p: save(p.convert("L"), "PPM"),
    "PPM": lambda p: save(p, "PPM"),
}

LOSSY = {
    "JPEG": lambda p: save(p, "JPEG", quality=95),
    "grey JPEG": lambda p: save(p.convert("L"), "JPEG", quality=95),
    "progressive JPEG": lambda p: save(p, "JPEG", quality=95, progressive=True),
    "CMYK JPEG": lambda p: save(p.convert("CMYK"), "JPEG", quality=95),
    "JPEG with a second picture": lambda p: animated(p, "MPO", quality=95),
    "lossy WebP": lambda p: save(p, "WEBP", quality=95),
    "TIFF holding a JPEG": lambda p: save(p, "TIFF", compression="jpeg", quality=95),
    "HEIC": lambda p: heic(save(p, "PNG")),
    "HEIC with alpha": lambda p: heic(save(with_alpha(p, "RGBA"), "PNG")),
    "grey HEIC": lambda p: heic(save(p.convert("L"), "PNG")),
    "10-bit HEIC": lambda p: heic(save(sixteen_bits(p), "PNG"), "-b", "10"),
}
