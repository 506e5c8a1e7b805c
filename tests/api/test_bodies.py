"""Every way of sending the same request gives the same answer, and a broken one says why."""

import base64
import gzip
import json
import textwrap
from urllib.parse import urlencode

import numpy as np
import pytest
from harness.drawing import draw, encode, face
from harness.wire import Wire, multipart
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=XyZ"
ANY_TYPE = [None, FORM, "application/json", "text/plain", "image/gif", "application/octet-stream"]
PROBE = face(1, 1)
BASE64 = base64.b64encode(PROBE).decode()


@pytest.fixture(scope="module")
def crops(daemon):
    collection = daemon.client.create("bodies", input="crop", auto_train=False)
    collection.enrol_all([("alice", face(1)), ("bob", face(2))])
    yield collection
    collection.request("DELETE").expect(204)


@pytest.fixture(scope="module")
def answer(crops):
    faces = crops.identify_all(PROBE, top_k=2)
    assert [candidate["identity"] for candidate in faces[0]["candidates"]] == ["alice", "bob"]
    return faces


def post(collection, body, content_type=None, path="/identify", **query):
    headers = {"Content-Type": content_type} if content_type else {}
    body = body.encode() if isinstance(body, str) else body
    return collection.request("POST", path, body=body, headers=headers, **query)


def with_image(text):
    return f'{{"top_k": 2, "image": "{text}"}}'


JSON_BODIES = {
    "bare": with_image(BASE64),
    "data URL": with_image(f"data:image/jpeg;base64,{BASE64}"),
    "wrapped": with_image(r"\n".join(textwrap.wrap(BASE64, 76)) + r"\n"),
    "wrapped for MIME": with_image(r"\r\n".join(textwrap.wrap(BASE64, 64))),
    "wrapped by a shell": with_image("\n".join(textwrap.wrap(BASE64, 76))),
    "unpadded": with_image(BASE64.rstrip("=")),
    "URL-safe": with_image(base64.urlsafe_b64encode(PROBE).decode()),
    "escaped by PHP": with_image(BASE64.replace("/", r"\/")),
    "escaped by .NET": with_image(BASE64.replace("+", r"\u002B")),
    "saved by Notepad": "\ufeff\r\n" + with_image(BASE64) + "\r\n",
    "null for absent": json.dumps({"top_k": 2.0, "image": BASE64, "max_faces": None}),
}


@pytest.mark.parametrize("spelling", JSON_BODIES)
def test_json_in_every_spelling(crops, answer, spelling):
    assert post(crops, JSON_BODIES[spelling], "application/json").expect(200)["faces"] == answer


@pytest.mark.parametrize("content_type", [*ANY_TYPE, "multipart/form-data"])
def test_the_content_decides_whatever_the_type_says(crops, answer, content_type):
    replies = [
        post(crops, with_image(BASE64), content_type),
        post(crops, multipart({"image": PROBE, "top_k": b"2"}), content_type),
        post(crops, PROBE, content_type, top_k=2),
        post(crops, encode(draw(1, 1), "PPM"), content_type, top_k=2),
    ]
    assert [reply.expect(200)["faces"] for reply in replies] == [answer] * 4


@pytest.mark.parametrize("content_type", ANY_TYPE)
def test_a_url_encoded_form(crops, answer, content_type):
    body = urlencode({"image": BASE64, "top_k": 2})
    for ending in "", "\n", "\r\n":
        assert post(crops, body + ending, content_type).expect(200)["faces"] == answer


def test_a_plus_that_a_form_does_not_escape_is_explained(crops):
    reply = post(crops, f"image={BASE64}", FORM)
    assert reply.refusal == (400, "invalid_base64")
    assert "%2B" in reply.message


def test_a_line_break_after_a_form_is_not_part_of_a_name(create):
    body = urlencode({"image": BASE64, "identity": "bob"}) + "\r\n"
    assert create().request("POST", "/faces", body=body.encode()).expect(201)["identity"] == "bob"


def test_a_data_url_may_follow_white_space(crops, answer):
    fields = {"image": f"\n data:image/png;base64,{BASE64}", "top_k": 2}
    assert crops.request("POST", "/identify", fields).expect(200)["faces"] == answer


def test_a_multipart_form_may_have_no_parts(crops):
    assert post(crops, multipart({}), MULTIPART).refusal == (400, "missing_field")


@pytest.mark.parametrize(
    ("content_type", "disposition"),
    [
        (MULTIPART, "form-data; name={0}; filename=a.jpg; filename*=utf-8''a.jpg"),
        (MULTIPART, 'form-data; filename="a; name=b.png"; name="{0}"\r\nContent-Type: text/plain'),
        (MULTIPART + "; charset=utf-8", 'form-data; name="{0}"'),
        ('Multipart/Form-Data; charset=utf-8;BOUNDARY="XyZ"', 'form-data;NAME="{0}"'),
    ],
)
def test_multipart_as_clients_write_it(crops, answer, content_type, disposition):
    body = multipart({"top_k": b"2", "image": PROBE + b"\r\n--XyZ-not"}, disposition=disposition)
    for framed in (body, b"a preamble\r\n" + body + b"an epilogue", body.rstrip()):
        assert post(crops, framed, content_type).expect(200)["faces"] == answer


def test_no_truncated_multipart_is_taken_for_whole(crops):
    body = multipart({"image": PROBE, "top_k": b"2"}).rstrip()
    for size in [*range(2, 80), len(body) // 2, *range(len(body) - 80, len(body))]:
        assert post(crops, body[:size], MULTIPART).refusal == (400, "invalid_multipart"), size


@pytest.mark.parametrize("piece", [7, 1000, 100_000])
def test_chunked_bodies(crops, answer, piece):
    for body in (with_image(BASE64).encode(), multipart({"image": PROBE, "top_k": b"2"})):
        chunks = (body[start : start + piece] for start in range(0, len(body), piece))
        assert post(crops, chunks).expect(200)["faces"] == answer


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ('{"image": "QQ", "image": "QQ"}', "duplicate_field", '"image"'),
        (r'{"x": [{"a": 1, "b": 2, "\u0061": 3}]}', "duplicate_field", '"a"'),
        (r'{"image": "ab\u0000cd"}', "invalid_json", "byte 13"),
        ('{"image": "ab\0cd"}', "invalid_json", "control character"),
        (r'{"image": "a\uZZZZb"}', "invalid_json", "escape"),
        (r'{"image": "\ud800"}', "invalid_json", "syntax"),
        (b'{"image": "Jos\xe9"}', "invalid_json", "UTF-8"),
        (b'{"image": "\xc0\xaf"}', "invalid_json", "UTF-8"),
        ('{"image": "QQ"}'.encode("utf-16"), "invalid_json", "UTF-16"),
        ('{"image": "QQ"} junk', "invalid_json", "byte 16"),
        ('{"image": "QQ"', "invalid_json", "early end"),
        ('{"image": "QQ', "invalid_json", "without an end"),
        ("{'image': 'QQ'}", "invalid_json", "syntax"),
        ('{"top_k": 1e999}', "invalid_json", "too large"),
        ('["image"]', "invalid_json", "object"),
        ("[" * 33 + "]" * 33, "json_too_deep", "32"),
        ("", "missing_field", '"image"'),
        ('{"Image": "QQ"}', "missing_field", '"image"'),
        ('{"image": 7}', "invalid_field", "base64"),
        ('{"image": "QQ", "top_k": 1.5}', "invalid_field", "whole number"),
        ('{"image": "QQ", "top_k": 3e9}', "invalid_field", "whole number"),
        ('{"image": "QQ", "topk": 1}', "unknown_field", '"topk"'),
        (json.dumps(dict.fromkeys(range(101))), "too_many_fields", "100"),
        (multipart({"image": PROBE}, disposition="form-data"), "invalid_multipart", "name"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_body_is_refused_with_its_cause(crops, body, code, words):
    reply = post(crops, body, "application/json")
    assert reply.refusal == (400, code)
    assert words in reply.message


def test_a_field_may_come_from_one_place_only(crops):
    assert post(crops, with_image(BASE64), top_k=2).refusal == (400, "duplicate_field")


@pytest.mark.parametrize(
    "text", ["/home/alice/secret.png", "http://127.0.0.1:1/secret.png", f"secret{BASE64[:90]}*"]
)
def test_what_is_not_base64_is_neither_opened_nor_echoed(crops, text):
    reply = post(crops, with_image(text))
    assert reply.refusal == (400, "invalid_base64")
    assert b"secret" not in reply.body


def test_a_compressed_body_is_refused_as_that(crops):
    body = gzip.compress(with_image(BASE64).encode())
    reply = crops.request("POST", "/identify", body=body, headers={"Content-Encoding": "gzip"})
    assert reply.refusal == (415, "unsupported_encoding")


@pytest.mark.parametrize(
    "first_bytes",
    [b"\0\0", b"{\0", b"[1", b"--", b"a=", b"  ", b'{"', b'["', b'{"a":', b"--a\n", b"--a?\r\n"],
)
def test_a_matrix_in_every_form(create, first_bytes):
    collection = create(input="matrix", size=[2, 3], metric="euclidean", auto_train=False)
    raw = first_bytes + np.arange(1, 7, dtype="<f4").tobytes()[len(first_bytes) :]
    matrix = np.frombuffer(raw, "<f4").reshape(2, 3)
    collection.enrol("alice", matrix)
    replies = [
        post(collection, json.dumps({"matrix": matrix.tolist()})),
        post(collection, json.dumps({"matrix": matrix.ravel().tolist()})),
        post(collection, raw, "application/octet-stream"),
        post(collection, raw, FORM),
        post(collection, multipart({"matrix": raw}), MULTIPART),
        post(collection, multipart({"matrix": base64.b64encode(raw)}), MULTIPART),
        post(collection, urlencode({"matrix": base64.b64encode(raw)}), FORM),
    ]
    for reply in replies:
        assert reply.expect(200)["faces"][0]["candidates"][0]["distance"] == 0


@pytest.mark.parametrize("raw", [b'{"a?bcd?', b"[12?345?", b"--a?bcd?", b"a=b?cde?"])
def test_a_few_floats_that_are_text_are_taken_by_their_type(create, raw):
    collection = create(input="matrix", size=2, auto_train=False)
    collection.enrol("alice", np.frombuffer(raw, "<f4"))
    for body in raw, json.dumps({"matrix": np.frombuffer(raw, "<f4").tolist()}).ljust(60):
        (verdict,) = post(collection, body, "application/octet-stream").expect(200)["faces"]
        assert verdict["candidates"][0]["distance"] == 0


def test_json_in_another_encoding_is_explained_without_its_type(crops):
    assert post(crops, b'{"image": "Jos\xe9"}\n', FORM).refusal == (400, "invalid_json")


@pytest.mark.parametrize(
    "matrix",
    [
        [[1, 2], [3, 4], [5, 6]],
        [[1, 2, 3], [4, 5]],
        [[1, 2, 3], [4, 5, "6"]],
        [[1, 2, 3], [4, 5, 1e39]],
        [],
        {},
        base64.b64encode(bytes(20)).decode(),
        base64.b64encode(np.full(6, np.nan, "<f4").tobytes()).decode(),
    ],
    ids=str,
)
def test_a_wrong_matrix_is_refused(create, matrix):
    collection = create(input="matrix", size=[2, 3])
    assert post(collection, json.dumps({"matrix": matrix})).refusal == (400, "invalid_field")


def test_a_full_batch_of_embeddings_as_numbers_is_admitted(create):
    collection = create(input="matrix", size=[512, 1], auto_train=False)
    vectors = np.random.default_rng(0).integers(-9, 10, (1000, 512)).tolist()
    batch = {"faces": [{"identity": "alice", "matrix": vector} for vector in vectors]}
    results = collection.request("POST", "/faces/batch", batch).expect(200)["results"]
    assert len({result["id"] for result in results}) == 1000


def test_the_query_as_clients_write_it(create):
    collection = create(auto_train=False)
    path = "/faces/?&identity=Jos%C3%A9+a%2Bb+[x]+50%&"
    assert post(collection, PROBE, path=path).expect(201)["identity"] == "José a+b [x] 50%"
    collection.request("GET", "/identities/Jos%C3%A9%20a+b%20[x]%2050%25").expect(200)


@pytest.mark.parametrize("tail", ["/identities/a%00b", "/identities/%ff", "/identities?q=a%00"])
def test_a_url_with_nul_or_no_utf8_is_refused(crops, tail):
    assert crops.request("GET", tail).refusal == (400, "invalid_url")


def test_an_escaped_slash_or_dot_does_not_change_the_route(crops, daemon):
    assert daemon.client.request("GET", "/v1%2Fcollections").status == 404
    assert crops.request("GET", "/%2e%2e").status == 404
    assert crops.request("GET", "/a" * 20).status == 404


def test_head_is_get_without_the_body(daemon):
    wire = Wire(daemon)
    head = wire.begin("HEAD /healthz").reply("HEAD")
    get = wire.begin("GET http://faced/healthz", "Content-Type: application/json").reply()
    assert (head.status, head.body, get.status) == (200, b"", 200)
    assert head.headers["Content-Length"] == str(len(get.body))


@pytest.mark.parametrize(
    "headers",
    [
        ("Content-Length: 5", "Transfer-Encoding: chunked"),
        ("Content-Length: 5", "Content-Length: 50"),
        ("Transfer-Encoding: gzip, chunked",),
    ],
)
def test_unclear_framing_is_refused_and_nothing_after_it_is_served(daemon, headers):
    smuggled = "0\r\n\r\nGET /healthz HTTP/1.1\r\nHost: faced"
    wire = Wire(daemon).begin("GET /healthz", *headers, "", smuggled)
    # Newer versions of libmicrohttpd refuse some of these themselves, in HTML.
    wire.reply().expect(400, 501)
    assert wire.closed(60)


def test_the_connection_outlives_a_refusal_and_a_wait_for_continue(daemon, crops):
    wire = Wire(daemon)
    assert wire.post("/nowhere", PROBE).reply().status == 404
    assert wire.offer(f"{crops.path}/identify", PROBE).finish().reply().status == 200


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    st.sampled_from(
        [with_image(BASE64[:400]).encode(), multipart({"image": PROBE[:99]}), b"image=QQ"]
    ),
    st.integers(0, 450),
    st.binary(max_size=4),
    st.sampled_from([*ANY_TYPE, MULTIPART]),
)
def test_any_damage_gets_a_refusal_in_json(crops, body, place, damage, content_type):
    place %= len(body)
    status, _ = post(crops, body[:place] + damage + body[place + 1 :], content_type).refusal
    assert status < 500
