"""A person's export, and the audit trail's filters and retention."""

import base64

from harness.client import eventually, in_seconds
from harness.drawing import face, gallery
from harness.stored import run_sql


def actions(events):
    return [(event["action"], event["faces"]) for event in events]


def test_an_export_holds_everything_of_one_person_and_nothing_of_another(create):
    crops = create(auto_train=False)
    crops.enrol_all(gallery(3, 2))
    crops.enrol("double", face(0, 5))
    crops.person("PATCH", "double", {"display_name": "Pat", "metadata": {"a": 1}}).expect(200)
    crops.person("PATCH", "double", {"name": "person-00", "merge": True}).expect(200)
    export = crops.request("GET", "/identities/person-00/export").expect(200)
    assert export["identity"] == crops.person("GET", "person-00").json
    assert export["identity"]["display_name"] == "Pat"
    assert len(export["faces"]) == 3
    for exported, listed in zip(export["faces"], crops.faces(identity="person-00"), strict=True):
        picture = crops.request("GET", f"/faces/{listed['id']}/image").body
        assert exported == listed | {
            "image": "data:image/png;base64," + base64.b64encode(picture).decode()
        }
    assert actions(export["audit"]) == [
        ("export_identity", 0),
        ("merge_identities", 1),
        ("change_identity", 0),
        ("enroll", 1),
        ("enroll", 2),
    ]
    assert "person-01" not in str(export)
    assert crops.request("GET", "/identities/double/export").status == 404


def test_an_export_gives_a_matrix_back(create):
    vectors = create(input="matrix", size=3)
    vectors.enrol("a", [1, 0.25, -3])
    (exported,) = vectors.request("GET", "/identities/a/export").json["faces"]
    assert exported["matrix"] == [1, 0.25, -3] and "image" not in exported


def test_the_trail_filters_by_collection_and_person(client, create):
    mine, other = create(auto_train=False), create(auto_train=False)
    name = f"of-{mine.name}"
    for crops in (mine, other):
        crops.enrol_all([(name, face(0)), ("b", face(1)), (name, face(0, 1))])

    def trail(caller=client, **query):
        return actions(caller.pages("/v1/audit", "events", limit=1, **query))

    assert trail(collection=mine.name) == [("enroll", 3), ("create_collection", 0)]
    assert trail(collection=mine.name, identity=name) == [("enroll", 2)]
    assert trail(identity=name) == [("enroll", 2)] * 2
    admin = client.with_new_key(role="admin", collection=mine.name)
    assert trail(admin, identity=name) == [("enroll", 2)]
    assert admin.request("GET", "/v1/audit", collection=other.name).status == 403
    mine.person("DELETE", name).expect(204)
    assert trail(collection=mine.name, identity=name) == []


def test_the_trail_filters_by_time_and_is_kept_for_the_set_days(start, tmp_path):
    daemon = start(folder=tmp_path)
    vectors = daemon.client.create("v", input="matrix", size=2, auto_train=False)
    vectors.enrol_all((f"p{n}", [n, 1]) for n in range(600))
    vectors.person("PUT", "last").expect(201)
    daemon.stop()
    run_sql(daemon, "UPDATE audit SET created_at = 1000000000 WHERE action <> 'create_identity'")

    client = daemon.start().client
    then, recent = "2001-09-09T01:46:40Z", [("create_identity", 0)]
    assert actions(client.pages("/v1/audit", "events", since=in_seconds(-3600))) == recent
    assert len(client.pages("/v1/audit", "events", since=then, until=in_seconds(-3600))) == 4
    assert not client.pages("/v1/audit", "events", until=then)
    daemon.stop()

    client = start("--audit-days", "30", folder=tmp_path).client
    eventually(lambda: actions(client.pages("/v1/audit", "events")) == recent)
    assert not client.pages("/v1/audit", "events", identity="p599")


def test_a_moved_face_is_in_both_peoples_trails_and_once_in_the_whole(client, create):
    vectors = create(input="matrix", size=2, auto_train=False)
    vectors.request("PATCH", f"/faces/{vectors.enrol('a', [1, 0])}", {"identity": "b"}).expect(200)
    for query, action in (({"identity": "a"}, "remove"), ({"identity": "b"}, "move"), ({}, "move")):
        events = client.pages("/v1/audit", "events", collection=vectors.name, **query)
        assert [e["action"] for e in events if e["subject"]] == [f"{action}_face"]
