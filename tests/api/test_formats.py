"""Every kind of image file gives the same pixels, and what cannot be read is refused by name."""

import functools
import io
import itertools
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from harness import image_files
from harness.client import face_fields
from harness.daemon import BINARY, clean_environment, status_bytes
from harness.data import need
from harness.drawing import HEIGHT, WIDTH, draw, encode, gallery, person_name
from harness.image_files import LOSSLESS, LOSSY, png_chunk, turned
from harness.photos import need_photos
from PIL import Image, ImageOps

PERSON = 2
WHOLE = {"x": 0, "y": 0, "width": WIDTH, "height": HEIGHT}
SUITE_SIZE = (32, 32)
RARE_VARIANTS = {
    "pal4rle.bmp": "run-length",
    "pal8rle.bmp": "run-length",
    "pal8os2.bmp": "OS/2",
    "testorig12.jpg": "12-bit",
}
# Files that Pillow cannot read, and others that show the same picture.
TWINS = {"rgb32bf.bmp": "rgb32.bmp"}


@pytest.fixture(scope="module")
def picture():
    """A tinted face with one white corner, which the files with alpha make transparent."""
    tinted = ImageOps.colorize(draw(PERSON, 5), black=(10, 0, 20), white=(255, 225, 200))
    tinted.paste("white", (0, 0, 10, 8))
    return tinted


@pytest.fixture(scope="module")
def people(daemon):
    collection = daemon.client.create("formats", input="crop", auto_train=False)
    collection.enrol_all(gallery(5, 2))
    yield collection
    collection.request("DELETE").expect(204)


def stored_crop(collection, file):
    face = collection.enrol("anyone", file)
    return Image.open(io.BytesIO(collection.request("GET", f"/faces/{face}/image").body))


def difference(crop, picture):
    expected = picture.convert("L").resize(crop.size, Image.BILINEAR)
    return np.abs(np.asarray(crop, int) - np.asarray(expected))


def identify(collection, file):
    return collection.request("POST", "/identify", face_fields(file))


@pytest.mark.parametrize("kind", LOSSLESS | LOSSY)
def test_each_kind_of_file_gives_the_same_pixels_and_person(kind, picture, people, create):
    file = (LOSSLESS | LOSSY)[kind](picture)
    error = difference(stored_crop(create(), file), picture)
    assert error.max() == 0 if kind in LOSSLESS else error.mean() < 1.5
    assert people.nearest(file)["identity"] == person_name(PERSON)
    assert identify(people, file[: len(file) // 3]).refusal == (422, "bad_image")


@pytest.mark.parametrize(
    "format",
    [
        "JPEG",
        "PNG",
        "PNG, EXIF last",
        "WEBP",
        "TIFF",
        "HEIC",
        "HEIC, EXIF only",
        "iPhone HEIC, EXIF only",
    ],
)
def test_all_eight_orientations_come_out_upright(format, picture, people, create):
    crops = create()
    for orientation in range(1, 9):
        file = turned(picture, format, orientation)
        assert difference(stored_crop(crops, file), picture).mean() < 2, orientation
        verdict = people.identify(file)
        assert verdict["candidates"][0]["identity"] == person_name(PERSON)
        assert verdict["box"] == WHOLE


def test_a_grid_is_turned_and_mirrored_in_the_order_of_its_boxes(picture, create):
    crops, size = create(), (WIDTH + 30, 2 * HEIGHT + 10)
    tile, stored = image_files.hevc_item(picture), Image.new("RGB", size)
    for corner in itertools.product(range(0, size[0], WIDTH), range(0, size[1], HEIGHT)):
        stored.paste(picture, corner)
    turns = Image.ROTATE_90, Image.ROTATE_180, Image.ROTATE_270
    flips = Image.FLIP_TOP_BOTTOM, Image.FLIP_LEFT_RIGHT
    for (quarters, turn), (axis, flip) in itertools.product(enumerate(turns, 1), enumerate(flips)):
        steps = [(b"irot", quarters, turn), (b"imir", axis, flip)]
        for order in steps[:1], steps, steps[::-1]:
            boxes = [image_files.box(kind, bytes([value])) for kind, value, _ in order]
            expected = functools.reduce(Image.Image.transpose, [step[2] for step in order], stored)
            file = image_files.tiled_heic(tile, size, *boxes)
            assert difference(stored_crop(crops, file), expected).mean() < 1.5, order


@pytest.mark.parametrize("flags", ["--full_range_flag=0", "--matrix_coefficients=1"])
@pytest.mark.parametrize("chroma", ["420", "422", "444"])
def test_a_heic_is_read_in_the_colour_coding_that_it_states(flags, chroma, create):
    vivid = ImageOps.colorize(draw(PERSON, 5), black="blue", white="yellow", mid="red")
    file = image_files.heic(encode(vivid, "PNG"), flags, "-p", f"chroma={chroma}")
    assert difference(stored_crop(create(), file), vivid).mean() < 1.5


def test_a_heic_with_a_tile_that_cannot_be_decoded_is_refused(picture, people):
    kind, data, (coding, size) = image_files.hevc_item(picture)
    for tile in (
        (kind, data[:-9], [coding, size]),
        (kind, bytes(len(data)), [coding, size]),
        (kind, data, [coding, image_files.extent(WIDTH + 8, HEIGHT)]),
    ):
        file = image_files.tiled_heic(tile, (2 * WIDTH, HEIGHT))
        assert identify(people, file).refusal == (422, "bad_image")


@pytest.mark.heavy
def test_an_untiled_heic_is_the_same_on_one_core_and_on_several(picture, start):
    large = picture.resize((1500, 1600))
    file = image_files.heic(encode(large, "JPEG", quality=95))
    crops = []
    for threads in 1, 4:
        daemon = start("--threads", threads)
        crops.append(stored_crop(daemon.client.create(f"c{threads}", input="crop"), file))
        daemon.stop()
    assert crops[0] == crops[1] and difference(crops[0], large).mean() < 1.5


def test_a_large_png_is_read_however_late_its_pixels_begin(picture, create):
    crops, large = create(), picture.resize((1500, 1600), Image.NEAREST)
    file = encode(large, "PNG", compress_level=0)
    late = file[:33] + png_chunk(b"tEXt", b"Comment\0" + 100_000 * b"x") + file[33:]
    for each in file, late:
        assert difference(stored_crop(crops, each), large).max() <= 1
        assert identify(crops, each[:-20]).refusal == (422, "bad_image")


@pytest.mark.parametrize(
    "content_type", ["image/jpeg", "application/octet-stream", "text/plain", None]
)
def test_the_content_decides_and_not_its_type(content_type, picture, people):
    headers = {"Content-Type": content_type} if content_type else {}
    for kind in ("PNG", "WebP", "PGM", "BMP", "TIFF", "GIF"):
        reply = people.request("POST", "/identify", body=LOSSLESS[kind](picture), headers=headers)
        assert reply.expect(200)["faces"][0]["candidates"][0]["identity"] == person_name(PERSON)


def test_other_formats_are_refused_by_name(picture, people):
    files = {
        "PDF": encode(picture, "PDF"),
        "JPEG 2000": encode(picture, "JPEG2000"),
        "ICO": encode(picture, "ICO"),
        "PBM": encode(picture.convert("1"), "PPM"),
        "32-bit samples": encode(picture.convert("F"), "TIFF"),
        "SVG": b'<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"/>',
        "AVIF image sequence": image_files.box(b"ftyp", b"avis\0\0\0\0avismsf1"),
        "video": image_files.box(b"ftyp", b"qt  \0\0\0\0qt  "),
        "JPEG XL": image_files.box(b"JXL ", b"\r\n\x87\n"),
    }
    for name, file in files.items():
        reply = identify(people, file)
        assert reply.refusal == (415, "unsupported_format")
        assert name in reply.message


def assert_unsupported(reply, name):
    assert reply.refusal == (415, "unsupported_format")
    assert name in reply.message


def test_a_heif_that_the_decoder_cannot_read_is_not_called_damaged(picture, people):
    plain, tiled = LOSSY["HEIC"](picture), image_files.iphone_heic(picture)
    codings = {b"avc1": "H.264", b"vvc1": "VVC", b"j2k1": "JPEG 2000", b"new\n": "type new."}
    for file in plain, tiled, plain.replace(b"heic", b"mif1"):
        identify(people, file).expect(200)
        for coding, name in codings.items():
            assert_unsupported(identify(people, file.replace(b"hvc1", coding)), name)
        assert_unsupported(identify(people, file.replace(b"\0\0hvc1", b"\0\1hvc1")), "encryption")


def test_transparency_linked_to_an_hdr_version_too_is_kept(picture, create):
    alpha = image_files.full_box(b"auxC", b"urn:mpeg:hevc:2015:auxid:1\0")
    half = Image.new("L", picture.size, "white")
    half.paste(0, (0, 0, WIDTH, HEIGHT // 2))
    kind, mask, properties = image_files.hevc_item(half)
    items = [
        image_files.hevc_item(picture),
        (b"tmap", bytes(62), []),
        (kind, mask, [*properties, alpha]),
    ]
    file = image_files.heif_of(items, [(b"auxl", 3, 1, 2)], primary=1)
    expected = Image.composite(picture, Image.new("RGB", picture.size, "white"), half)
    assert difference(stored_crop(create(), file), expected).mean() < 1.5


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_sixteen_bit_samples_are_read_at_the_depth_in_use(bits, picture, create):
    crops = create()
    opaque = picture.convert("L"), picture
    clear = [image_files.with_alpha(picture, mode) for mode in ("LA", "RGBA")]
    files = [image_files.deep_png(each, bits) for each in (*opaque, *clear)]
    files += [image_files.deep_pnm(each, bits) for each in opaque]
    for file in files:
        assert difference(stored_crop(crops, file), picture).max() == 0


@pytest.mark.parametrize("order", "<>")
def test_camera_raw_in_a_tiff_is_refused_and_its_thumbnail_not_read(order, picture, people):
    full = image_files.grey_directory(picture)
    small = image_files.grey_directory(picture.reduce(2))
    thumbnail, sensor = small | {254: 1}, full | {262: 32803}
    layouts = {
        "NEF": [thumbnail, {254: 1, 259: 6}, sensor],
        "a thumbnail that is not marked": [small, sensor],
        "sensor data that is not marked": [thumbnail, full],
        "ARW": [{254: 1, 259: 6, 50740: 0}, sensor],
        "SRW": [{274: 1}, {259: 32770}],
        "PEF": [sensor | {259: 65535}],
        "DNG": [small | {50706: 0x0401}],
        "a thumbnail alone": [thumbnail],
    }
    for directories in layouts.values():
        assert_unsupported(identify(people, image_files.tiff_of(*directories, order=order)), "raw")
    pyramid = image_files.tiff_of(full, thumbnail, order=order)
    assert people.identify(pyramid)["box"] == WHOLE


def test_a_tiff_that_opens_with_a_thumbnail_gives_its_full_picture(picture, people):
    pages = encode(
        picture.reduce(2), "TIFF", save_all=True, append_images=[picture], tiffinfo={254: 0}
    )
    full, reduced = (struct.pack("<HHII", 254, 4, 1, kind) for kind in (0, 1))
    assert people.identify(pages.replace(full, reduced, 1))["box"] == WHOLE


@pytest.mark.parametrize("kind", ["JPEG", "grey JPEG", "progressive JPEG"])
def test_a_jpeg_may_lose_its_last_bytes_but_not_its_picture(kind, picture, people, create):
    file, crops = LOSSY[kind](picture), create()
    assert stored_crop(crops, file[:-2]) == stored_crop(crops, file)
    for cut in file[:-1], file[:-20], file[:-20] + file[-2:]:
        assert people.nearest(cut)["identity"] == person_name(PERSON)
    assert identify(people, file[: len(file) // 2]).refusal == (422, "bad_image")


def test_the_commands_take_avif_and_say_why_not_raw(picture, daemon, create, tmp_path):
    def faced(command):
        return subprocess.run(
            [BINARY, command, crops.name, tmp_path],
            env=clean_environment() | {"FACED_URL": daemon.url, "FACED_KEY": daemon.key},
            capture_output=True,
            text=True,
        )

    crops, folder = create(), tmp_path / "ada"
    folder.mkdir()
    (folder / "saved.avif").write_bytes(LOSSY["AVIF"](picture))
    (folder / "shot.RAF").write_bytes(b"FUJIFILMCCD-RAW 0201")
    assert "shot.RAF: Fujifilm raw" in faced("enroll").stderr
    assert crops.info()["faces"] == 1
    assert "saved.avif" in faced("identify").stdout


def test_files_from_the_field_name_their_person(client, create):
    field = need("data/field")
    need_photos(client)
    door = create(input="photo")
    (photo,) = field.glob("one/*/*.jpg")
    door.enrol("someone", photo.read_bytes())
    for name in [
        "ios18.heic",
        "ios18-control.heic",
        "no-end-marker.jpg",
        "last-20-bytes-lost.jpg",
        "12-bits-in-16.png",
    ]:
        assert door.identify((field / name).read_bytes())["identity"] == "someone", name
    saved = image_files.avif((field / "upright.jpg").read_bytes())
    assert door.identify(saved)["identity"] == "someone"
    assert_unsupported(identify(door, (field / "raw.nef").read_bytes()), "NEF")


def test_a_jpeg_of_endless_scans_is_refused(picture, people):
    file = encode(picture, "JPEG", progressive=True)
    start = file.index(b"\xff\xda")
    first_scan = file[start : file.index(b"\xff\xc4", start)]
    reply = identify(people, file[:start] + first_scan * 200 + file[start:])
    assert reply.refusal == (415, "unsupported_format")
    assert "scans" in reply.message


def test_a_tiff_whose_tiles_dwarf_it_is_refused(people):
    tags = {256: 16, 257: 4096, 258: 8, 259: 8, 262: 1, 322: 1 << 20, 323: 16, 324: 8, 325: 8}
    directory = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    reply = identify(people, b"II*\0" + struct.pack("<IH", 8, len(tags)) + directory + bytes(4))
    assert reply.refusal == (415, "unsupported_format")
    assert "more data than its pixels need" in reply.message


def test_exif_is_found_behind_any_number_of_other_segments(picture, people):
    file = turned(picture, "JPEG", 6)
    assert people.identify(file[:2] + b"\xff\xe1\0\2" * 500_000 + file[2:])["box"] == WHOLE


def test_the_pixel_limit_holds_in_every_format_and_the_log_stays_clean(picture, start):
    files = [make(picture) for make in (LOSSLESS | LOSSY).values()]
    daemon = start("--max-pixels", WIDTH * HEIGHT - 1, "--log-level", "warning")
    crops = daemon.client.create("crops", input="crop", auto_train=False)
    before = daemon.log
    for file in files:
        reply = identify(crops, file)
        assert reply.refusal == (413, "image_too_large")
        assert f"{WIDTH} x {HEIGHT}" in reply.message
    for make in (LOSSLESS | LOSSY).values():
        file = make(picture.resize((64, 64)))
        identify(crops, file).expect(200)
        identify(crops, file[: len(file) // 3]).expect(422)
    daemon.stop()
    assert all(line.startswith("{") for line in daemon.log.removeprefix(before).splitlines())


def peak_bytes(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


@pytest.mark.heavy
def test_large_photos_work_under_the_default_limits_in_bounded_memory(picture, start):
    daemon = start()
    crops = daemon.client.create("crops", input="crop", auto_train=False)
    crops.enrol_all(gallery(5, 2))
    before = peak_bytes(daemon)

    def check(file, width, height):
        verdict = crops.identify(file)
        assert verdict["candidates"][0]["identity"] == person_name(PERSON)
        assert (verdict["box"]["width"], verdict["box"]["height"]) == (width, height)

    check(encode(picture.resize((4250, 7000), Image.NEAREST), "JPEG", quality=30), 4250, 7000)
    check(encode(picture.convert("L").resize((6144, 8192), Image.NEAREST), "JPEG"), 6144, 8192)
    assert peak_bytes(daemon) - before < 20e6

    grain = np.random.default_rng(1).integers(0, 256, (4000, 3000), np.uint8)
    grainy = Image.blend(
        picture.convert("L").resize((3000, 4000), Image.NEAREST), Image.fromarray(grain), 0.25
    )
    phone = encode(
        grainy.transpose(Image.ROTATE_90), "JPEG", quality=100, exif=image_files.exif_block(6)
    )
    assert len(phone) > 12e6
    check(phone, 3000, 4000)
    assert peak_bytes(daemon) - before < 5 * len(phone)


@pytest.mark.heavy
def test_a_phones_largest_heic_fits_a_small_container(picture, start):
    daemon = start()
    crops = daemon.client.create("crops", input="crop", auto_train=False)
    tile = image_files.hevc_item(image_files.sixteen_bits(picture.resize((512, 512))), "-b", "10")
    file = image_files.tiled_heic(tile, (8064, 6048), image_files.box(b"irot", b"\3"))
    box = crops.identify(file)["box"]
    assert (box["width"], box["height"]) == (6048, 8064)
    (worker,) = daemon.workers()
    assert 3 * 8064 * 6048 < status_bytes(worker, "VmHWM") < 5 * 8064 * 6048


@pytest.mark.heavy
def test_small_files_that_claim_much_memory_get_none(picture, start):
    daemon = start()
    crops = daemon.client.create("crops", input="crop", auto_train=False)
    before = peak_bytes(daemon)
    png, gif = encode(picture), encode(picture, "GIF")
    vast_header = png_chunk(b"IHDR", struct.pack(">II", 50000, 50000) + png[24:29])
    assert identify(crops, png[:8] + vast_header + png[33:]).refusal == (413, "image_too_large")
    assert identify(crops, gif[:6] + b"\xff" * 4 + gif[10:]).refusal == (413, "image_too_large")
    vast_comment = png_chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(7_000_000)))
    identify(crops, png[:33] + vast_comment * 20 + png[33:]).expect(200)
    assert peak_bytes(daemon) - before < 10e6


def as_pillow_shows(image):
    image.draft("L", SUITE_SIZE)  # a JPEG gives its own luma, and shrinks as it loads
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        levels = np.asarray(image)
        clear = levels == image.info.get("transparency", -1)
        return Image.fromarray(np.where(clear, 255, np.round(levels / 257)).astype(np.uint8))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


@pytest.mark.parametrize("suffix", ["png", "bmp", "jpg", "webp"])
def test_the_decoder_suites_agree_with_pillow(suffix, create):
    paths = sorted(need("data/formats").rglob(f"*.{suffix}"))
    assert paths
    crops = create(size=SUITE_SIZE, descriptor="pixels", auto_train=False)
    for path in paths:
        reply = identify(crops, path.read_bytes())
        if path.name in RARE_VARIANTS:
            assert reply.refusal == (415, "unsupported_format")
            assert RARE_VARIANTS[path.name] in reply.message
            continue
        image = Image.open(path.with_name(TWINS.get(path.name, path.name)))
        size, expected = image.size, as_pillow_shows(image)
        faces = reply.expect(200)["faces"]
        if np.ptp(np.asarray(expected.convert("L"))) == 0:
            assert faces == [], "one flat colour is no face"
            continue
        box = faces[0]["box"]
        assert (box["width"], box["height"]) == size, path.name
        error = difference(stored_crop(crops, path.read_bytes()), expected)
        assert error.max() <= 2, path.name
