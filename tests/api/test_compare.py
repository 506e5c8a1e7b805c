"""POST /v1/compare: two photos and no collection."""

import base64
import itertools

import pytest
from harness import photos
from harness.client import face_fields
from harness.drawing import encode
from harness.specification import CheckedClient
from harness.wire import multipart
from PIL import Image, ImageDraw
from PIL.ImageFilter import GaussianBlur


def compare(client, a, b, **fields):
    files = {"a": base64.b64encode(a).decode(), "b": base64.b64encode(b).decode()}
    return client.request("POST", "/v1/compare", files | fields)


@pytest.fixture
def client(daemon):
    return CheckedClient(daemon.url, daemon.key)


@pytest.fixture
def albums(client):
    return photos.albums_or_portraits(client, 2, 2)


def identity_card(file, turns=0):
    """A portrait at (200, 330), a smaller pale copy of it, and lines for text."""
    portrait = photos.opened(file)
    pale = Image.blend(portrait, Image.new("RGB", portrait.size, "white"), 0.3)
    card = photos.scene((1000, 630), (portrait, 200, 330, 170), (pale, 860, 480, 80))
    for y in range(80, 330, 50):
        ImageDraw.Draw(card).rectangle((420, y, 900 - y, y + 16), "black")
    return photos.jpeg(card.rotate(90 * turns, expand=True))


def test_one_person_matches_and_two_do_not(client, albums):
    (first, second), (other, _) = albums
    same, different = (compare(client, first, file).expect(200) for file in (second, other))
    assert same["match"] and same["score"] > 0.5 and "reason" not in same
    assert not different["match"] and different["score"] < 0.5
    assert different["reason"] == "stranger" and different["distance"] > same["distance"]
    assert compare(client, second, first).expect(200)["score"] == pytest.approx(same["score"])


@pytest.mark.parametrize("turns", range(4))
def test_a_selfie_against_a_card_any_way_up(client, albums, turns):
    (portrait, selfie), (other, _) = albums
    card = identity_card(portrait, turns)
    reply = compare(client, selfie, card).expect(200)
    assert reply["match"]
    expected = [(200, 330), (330, 800), (800, 300), (300, 200)][turns]
    assert photos.middle(reply["b"]) == pytest.approx(expected, abs=30)
    assert photos.middle(reply["a"]) == pytest.approx((125, 125), abs=30)
    assert not compare(client, other, card).expect(200)["match"]


def test_a_sideways_card_that_one_scan_misses(client):
    photos.need_photos(client)

    def missed(card):
        return not client.request("POST", "/v1/detect", face_fields(card)).expect(200)["faces"]

    portraits = (paths[0].read_bytes() for paths in photos.people().values())
    pairs = ((portrait, identity_card(portrait, 1)) for portrait in portraits)
    hard = list(itertools.islice((pair for pair in pairs if missed(pair[1])), 2))
    assert [compare(client, *pair).expect(200)["match"] for pair in hard] == [True, True]


def test_a_lower_rate_asks_for_more(client, albums):
    (first, _), (other, _) = albums
    replies = [compare(client, first, other, false_match_rate=rate) for rate in (0.1, 1e-3, 1e-6)]
    lenient, usual, strict = (reply.expect(200)["score"] for reply in replies)
    assert lenient > usual > strict
    assert compare(client, first, other).expect(200)["score"] == usual
    assert compare(client, first, other, false_match_rate=0).refusal == (400, "invalid_field")


def test_two_very_poor_faces_do_not_match(client):
    pictures = [photos.opened(file) for (file,) in photos.albums(client, 12, 1)]
    blurred = [photos.jpeg(picture.filter(GaussianBlur(6))) for picture in pictures]
    replies = [compare(client, a, b) for a, b in zip(blurred, blurred[1:], strict=False)]
    answers = [reply.expect(200) for reply in replies if reply.status != 422]
    assert answers and not any(answer["match"] for answer in answers)
    assert "low_quality" in {answer["reason"] for answer in answers}


def test_a_refusal_says_which_photo(client, albums):
    good, blank = albums[0][0], encode(Image.new("RGB", (200, 200), "grey"))
    tiny = photos.jpeg(photos.scene((250, 250), (photos.opened(good), 125, 125, 26)))
    for bad, refusal in (
        (blank, (422, "no_face")),
        (tiny, (422, "face_too_small")),
        (b"no image", (415, "unsupported_format")),
    ):
        for name, pair in ("a", (bad, good)), ("b", (good, bad)):
            reply = compare(client, *pair)
            assert reply.refusal == refusal and reply.message.startswith(f'Photo "{name}": ')
    assert client.request("POST", "/v1/compare", {"a": ""}).refusal == (400, "missing_field")


def test_any_key_may_compare_uploads_and_nothing_is_stored(start, albums):
    client = start().client
    key = client.request("POST", "/v1/keys", {"role": "identify"}).expect(201)["key"]
    events = client.request("GET", "/v1/audit").expect(200)
    body = multipart({"a": albums[0][0], "b": encode(photos.opened(albums[0][1]), "PNG")})
    assert client.with_key(key).request("POST", "/v1/compare", body=body).expect(200)["match"]
    assert client.request("GET", "/v1/audit").expect(200) == events
    assert client.request("GET", "/v1/collections").expect(200)["collections"] == []
