import unicodedata

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

AWKWARD = [
    "[test]",
    "a+b",
    "a/b",
    "50%",
    "José",
    "김민준",
    "<b>x</b>",
    "a b",
    "'; --",
    "a?b#c",
    "\\",
]


@pytest.fixture
def vectors(create):
    return create(input="matrix", size=2, threshold=1)


def check_life_of(vectors, name):
    stored = unicodedata.normalize("NFC", name)
    vectors.enrol(name, [1, 2])
    assert vectors.identify([1, 2])["identity"] == stored
    assert vectors.person("GET", name).expect(200)["name"] == stored
    assert vectors.names(search=name) == [stored]
    assert vectors.verify(name, [1, 2])["match"]
    vectors.person("PATCH", name, {"name": f"{stored}!"}).expect(200)
    assert vectors.identify([1, 2])["identity"] == f"{stored}!"
    vectors.person("PATCH", f"{stored}!", {"name": name}).expect(200)
    vectors.person("DELETE", name).expect(204)
    assert vectors.names() == []


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_name_can_be_read_renamed_and_deleted(vectors, name):
    check_life_of(vectors, name)


@settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(name=st.text(st.characters(whitelist_categories="LMNPS"), min_size=1, max_size=12))
def test_any_name_can_be_read_renamed_and_deleted(vectors, name):
    assume(name not in (".", ".."))
    check_life_of(vectors, name)


def test_both_unicode_forms_are_one_person_but_cases_are_two(vectors):
    for position, name in enumerate(["Jos\u00e9", "Jose\u0301", "jos\u00e9"]):
        vectors.enrol(name, [position, 0])
    assert vectors.names() == ["Jos\u00e9", "jos\u00e9"]
    assert vectors.person("GET", "Jose\u0301").expect(200)["faces"] == 2


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "\x1b[0m", "..", "x" * 257, "\u200b"])
def test_an_unusable_name_is_refused(vectors, name):
    reply = vectors.request("POST", "/faces", {"identity": name, "matrix": [0, 0]})
    assert reply.refusal == (400, "invalid_name")


def test_people_are_paged_by_name_and_searched_in_any_case(vectors):
    names = ["adam", "Bea", "bea", "Émile", "x" * 256, "100%", "a_b"]
    for name in names:
        vectors.person("PUT", name).expect(201)
    assert vectors.names(limit=1) == sorted(names, key=lambda name: (name.casefold(), name))
    assert vectors.names(search="éMI") == ["Émile"]
    assert vectors.names(search="%") == ["100%"]
    assert vectors.names(search="EA", limit=1) == ["Bea", "bea"]


def test_renaming_onto_someone_merges_only_on_request(vectors):
    vectors.enrol_all([("a", [0, 0]), ("b", [9, 9]), ("b", [5, 5])])
    vectors.person("PATCH", "a", {"metadata": {"from": "a"}}).expect(200)
    assert vectors.person("PATCH", "a", {"name": "b"}).refusal == (409, "identity_exists")
    merged = vectors.person("PATCH", "a", {"name": "b", "merge": True}).expect(200)
    assert (merged["faces"], merged["metadata"]) == (3, {"from": "a"})
    assert vectors.person("GET", "a").refusal == (404, "identity_not_found")
    assert [c["identity"] for c in vectors.identify([0, 0], top_k=5)["candidates"]] == ["b"]


def test_metadata_comes_back_as_it_went(vectors):
    metadata = {
        "id": 9007199254740991,
        "sum": 0.1 + 0.2,
        "nested": [{"é": None}, True, 0.1, 1e-300],
    }
    vectors.person("PUT", "a", {"metadata": metadata}).expect(201)
    assert vectors.person("PUT", "a").expect(200)["metadata"] == metadata
    for bad, status in [({"id": 2**53 + 1}, 400), ([1], 400), ({"text": "x" * 17000}, 413)]:
        assert vectors.person("PATCH", "a", {"metadata": bad, "name": "b"}).refusal[0] == status
    assert vectors.person("PATCH", "a", {"metadata": None}).expect(200)["metadata"] is None


def test_creating_someone_who_exists_changes_nothing(vectors):
    created = vectors.person("PUT", "a", {"metadata": {"badge": 1}}).expect(201)
    for metadata in {"badge": 2}, None:
        assert vectors.person("PUT", "a", {"metadata": metadata}).expect(200) == created
