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


def heif_enc(source, *flags):
    """Converts the bytes of a JPEG or PNG."""
    with tempfile.TemporaryDirectory() as folder:
        original = Path(folder, "in.png" if source.startswith(b"\x89PNG") else "in.jpg")
        original.write_bytes(source)
        converted = Path(folder, "out")
        command = ["heif-enc", "-q", "80", *flags, "-o", converted, original]
        subprocess.run(command, check=True, capture_output=True)
        return converted.read_bytes()


def heic(source, *flags):
    return heif_enc(source, "-p", "preset=ultrafast", *flags)


def avif(source, *flags):
    return heif_enc(source, "--avif", "-p", "speed=9", *flags)


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


def find_box(file, kind):
    start = file.index(kind) - 4
    return file[start : start + int.from_bytes(file[start : start + 4], "big")]


def full_box(kind, content, version=0):
    return box(kind, bytes([version, 0, 0, 0]) + content)


def heif_of(items, links, primary, wide=False):
    """Items, numbered from 1, are (type, data, properties), and links are (type, from, *to)."""
    number = "I" if wide else "H"
    infos = owned = b""
    properties = []
    for item, (kind, _, boxes) in enumerate(items, 1):
        infos += full_box(b"infe", struct.pack(f">{number}H4s2x", item, 0, kind), 2 + wide)
        properties += [new for new in boxes if new not in properties]
        owned += struct.pack(">HB", item, len(boxes))
        owned += bytes(properties.index(each) + 1 for each in boxes)
    references = b"".join(
        box(kind, struct.pack(f">{number}H{len(to)}{number}", source, len(to), *to))
        for kind, source, *to in links
    )

    def head(offset):
        places = struct.pack(">2BH", 0x44, 0, len(items))
        for item, (_, data, _) in enumerate(items, 1):
            places += struct.pack(">3H2I", item, 0, 1, offset, len(data))
            offset += len(data)
        owners = full_box(b"ipma", struct.pack(">I", len(items)) + owned)
        meta = [
            full_box(b"hdlr", bytes(4) + b"pict" + bytes(13)),
            full_box(b"pitm", struct.pack(f">{number}", primary), wide),
            full_box(b"iinf", struct.pack(f">{number}", len(items)) + infos, wide),
            full_box(b"iref", references, wide),
            box(b"iprp", box(b"ipco", b"".join(properties)) + owners),
            full_box(b"iloc", places),
        ]
        return box(b"ftyp", b"heic\0\0\0\0mif1heicmiaftmap") + full_box(b"meta", b"".join(meta))

    return head(len(head(0)) + 8) + box(b"mdat", b"".join(data for _, data, _ in items))


def extent(width, height):
    return full_box(b"ispe", struct.pack(">II", width, height))


def hevc_item(picture, *flags):
    """For a picture with even sides of 64 or more, which heif-enc neither pads nor wraps."""
    file = heic(save(picture, "PNG"), *flags)
    return b"hvc1", find_box(file, b"mdat")[8:], [find_box(file, b"hvcC"), extent(*picture.size)]


def tiled_heic(tile, size, *properties):
    """A grid that repeats one item of hevc_item(), which is quick to make at any size."""
    sides = struct.unpack(">II", tile[2][1][-8:])
    columns, rows = (-(-whole // side) for whole, side in zip(size, sides, strict=True))
    grid = (
        b"grid",
        struct.pack(">2x2B2H", rows - 1, columns - 1, *size),
        [extent(*size), *properties],
    )
    primary = rows * columns + 1
    return heif_of(
        [*(primary - 1) * [tile], grid], [(b"dimg", primary, *range(1, primary))], primary
    )


def iphone_heic(picture, ten_bits=False, orientation=1, wide=False):
    """As since iOS 18: tiles, an HDR version, and other items linked to both versions."""
    across, down = (max(64, (side + 15) // 16 * 8) for side in picture.size)
    columns, rows = range(0, picture.width, across), range(0, picture.height, down)
    parts = [picture.crop((x, y, x + across, y + down)) for y in rows for x in columns]
    grid = struct.pack(">2x2B2H", len(rows) - 1, len(columns) - 1, *picture.size)
    tiles = [hevc_item(sixteen_bits(p), "-b", "10") if ten_bits else hevc_item(p) for p in parts]
    _, black, small = hevc_item(Image.new("L", (64, 64)))

    def auxiliary(urn):
        return b"hvc1", black, [*small, full_box(b"auxC", urn + b"\0")]

    photo, hdr, gain_map, depth_map, thumbnail, exif, xmp = range(len(tiles) + 1, len(tiles) + 8)
    items = [
        *tiles,
        (b"grid", grid, [extent(*picture.size)]),
        (b"tmap", bytes(62), [extent(*picture.size)]),
        auxiliary(b"urn:com:apple:photo:2020:aux:hdrgainmap"),
        auxiliary(b"urn:mpeg:hevc:2015:auxid:2"),
        (b"hvc1", black, small),
        (b"Exif", struct.pack(">I", 6) + exif_block(orientation), []),
        (b"mime", b"<x:xmpmeta/>", []),
    ]
    links = [
        (b"dimg", photo, *range(1, photo)),
        (b"dimg", hdr, photo, gain_map),
        (b"auxl", gain_map, photo, hdr),
        (b"auxl", depth_map, hdr),
        (b"thmb", thumbnail, photo, hdr),
        (b"cdsc", exif, hdr, photo),
        (b"cdsc", xmp, hdr),
    ]
    return heif_of(items, links, photo, wide)


def tiff_of(*directories, order="<"):
    """Each is {tag: value}, with its strip as bytes. The rest are children of the first."""
    first, *children = directories
    file = bytearray(8)

    def append(data):
        file.extend(data)
        return len(file) - len(data)

    def append_directory(tags):
        entries = struct.pack(order + "H", len(tags))
        for tag, value in sorted(tags.items()):
            values = [append(value)] if isinstance(value, bytes) else np.ravel(value)
            field = struct.pack(f"{order}{len(values)}I", *values)
            field = field if len(values) == 1 else struct.pack(order + "I", append(field))
            entries += struct.pack(order + "HHI", tag, 4, len(values)) + field
        return append(entries + bytes(4))

    places = [append_directory(child) for child in children]
    start = append_directory(first | ({330: places} if places else {}))
    file[:8] = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, start)
    return bytes(file)


def grey_directory(picture):
    strip = picture.convert("L").tobytes()
    return {256: picture.width, 257: picture.height, 258: 8, 262: 1, 273: strip, 279: len(strip)}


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
    if format == "iPhone HEIC, EXIF only":
        return iphone_heic(stored, orientation=orientation)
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


def deep_samples(picture, bits):
    return np.round(np.asarray(picture) / 255 * (2**bits - 1)).astype(np.uint16)


def sixteen_bits(picture, used=16):
    return Image.fromarray(deep_samples(picture.convert("L"), used))


def deep_png(picture, bits):
    """Pillow writes 16 bits only in grey."""
    kind = {"L": 0, "RGB": 2, "LA": 4, "RGBA": 6}[picture.mode]
    rows = b"".join(b"\0" + row.tobytes() for row in deep_samples(picture, bits).astype(">u2"))
    header = struct.pack(">IIBB3x", *picture.size, 16, kind)
    chunks = {b"IHDR": header, b"IDAT": zlib.compress(rows), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks.items())


def deep_pnm(picture, bits):
    header = b"P%d %d %d 65535\n" % (5 if picture.mode == "L" else 6, *picture.size)
    return header + deep_samples(picture, bits).astype(">u2").tobytes()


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
    "12 bits in a 16-bit PNG": lambda p: save(sixteen_bits(p, 12), "PNG"),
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
    "10 bits in a 16-bit TIFF": lambda p: save(sixteen_bits(p, 10), "TIFF"),
    "CMYK TIFF": lambda p: save(p.convert("CMYK"), "TIFF"),
    "TIFF of two pages": lambda p: animated(p, "TIFF"),
    "PGM": lambda p: save(p.convert("L"), "PPM"),
    "14 bits in a 16-bit PGM": lambda p: deep_pnm(p.convert("L"), 14),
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
    "iPhone HEIC": iphone_heic,
    "10-bit iPhone HEIC": lambda p: iphone_heic(p, ten_bits=True, wide=True),
    "AVIF": lambda p: avif(save(p, "PNG")),
    "AVIF with alpha": lambda p: avif(save(with_alpha(p, "RGBA"), "PNG")),
}
