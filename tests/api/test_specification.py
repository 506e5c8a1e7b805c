"""Holds schema/openapi.yaml and the daemon together."""

import re

from harness.client import eventually, face_fields
from harness.daemon import ROOT
from harness.drawing import face, gallery
from harness.receivers import Webhook
from harness.specification import CheckedClient, operations


def test_the_table_of_routes_is_the_specifications():
    source = (ROOT / "server/api/v1/routes.c").read_text()
    rows = re.findall(r'\{"(\w+)", ([^,]+), SCOPE_(\w+),\s+ROLE_(\w+),', source)
    paths = {
        "PERSON": 'COLLECTION "/identities/{name}"',
        "COLLECTION": "/v1/collections/{collection}",
    }
    table = {}
    for method, path, scope, role in rows:
        for macro, text in paths.items():
            path = path.replace(macro, text)
        table[method, re.sub(r'[" ]', "", path)] = (
            None if scope in ("PUBLIC", "INVITATION") else role.lower(),
            scope == "SERVER",
            scope in ("ENROLMENT", "INVITATION"),
        )
    assert table == {
        route: (operation.get("x-role"), "x-unconfined" in operation, "x-invitation" in operation)
        for route, operation in operations().items()
    }


def test_the_daemon_serves_the_specification(client):
    served = client.with_key(None).request("GET", "/openapi.yaml")
    assert served.body == (ROOT / "schema/openapi.yaml").read_bytes()


def test_every_route_replies_as_specified(daemon):
    client = CheckedClient(daemon.url, daemon.key)
    for path in (
        "/",
        "/invite",
        "/console/index.html",
        "/healthz",
        "/readyz",
        "/metrics",
        "/openapi.yaml",
    ):
        client.request("GET", path).expect(200)
    crops = client.create("specified", input="crop", size=[56, 46], auto_train=False)
    crops.request("PATCH", "", {"false_match_rate": 0.02, "threshold": None}).expect(200)
    crops.enrol_all(gallery(4, 3))
    crops.request("POST", "/faces/batch", {"faces": [{"identity": "a", "image": "*"}]}).expect(200)
    face_id = crops.enrol("person-00", face(0, 3))
    crops.model()
    crops.request("POST", "/preview", {"descriptor": "pixels"}).expect(200)
    crops.train(method="glram", dims=[4, 3])
    crops.request("POST", "/train", {"method": "pca", "dims": 3}).expect(202)
    crops.settle()
    crops.request("GET", "/model/bases/0").expect(200)
    crops.identify(face(1, 4), top_k=3)
    crops.verify("person-01", face(1, 4))
    crops.request("PATCH", "", {"sighting_days": 1}).expect(200)
    visit = "/sightings/" + crops.identify(face(8), source="door")["visit"]
    eventually(lambda: crops.request("GET", visit).status == 200)
    for path in ("/sightings", "/sources", "/strangers", f"{visit}/image"):
        crops.request("GET", path).expect(200)
    crops.request("GET", "/sightings", format="csv").expect(200)
    crops.request("GET", "/sightings/stream", seconds=0).expect(200)
    crops.request("POST", f"{visit}/enroll", {"identity": "regular"}).expect(201)
    assert crops.request("GET", "/identities/regular/export").expect(200)["sightings"]
    crops.request("DELETE", visit).expect(204)
    with Webhook() as webhook:
        fields = {"url": webhook.url, "collection": crops.name}
        receiver = "/v1/receivers/" + client.request("POST", "/v1/receivers", fields).json["id"]
        client.request("PATCH", receiver, {"events": ["visit.ended"]}).expect(200)
        client.request("POST", f"{receiver}/test").expect(200)
        for path in ("/v1/receivers", receiver):
            client.request("GET", path).expect(200)
        client.request("DELETE", receiver).expect(204)
    crops.request("GET", f"/faces/{face_id}").expect(200)
    crops.request("GET", f"/faces/{face_id}/image").expect(200)
    crops.request("PATCH", f"/faces/{face_id}", {"identity": "person-01"}).expect(200)
    crops.request("GET", "/conflicts").expect(200)
    crops.request("DELETE", f"/faces/{face_id}").expect(204)
    crops.request("GET", f"/faces/{face_id}").expect(404)
    crops.person("PUT", "new", {"metadata": {"floor": 3}}).expect(201)
    crops.person("PATCH", "new", {"name": "newer"}).expect(200)
    crops.person("PATCH", "newer", {"display_name": "New", "groups": ["a"]}).expect(200)
    crops.person("GET", "newer").expect(200)
    crops.request("GET", "/groups").expect(200)
    invitation = crops.request("POST", "/identities/newer/invitations", {"faces": 2}).expect(201)
    invited = client.with_key(invitation["key"])
    invited.succeeded = client.succeeded
    text = invited.request("GET", "/v1/invitation").expect(200)["consent_text"]
    invited.request("POST", "/v1/invitation/consent", {"text": text}).expect(204)
    invited.request("POST", "/v1/invitation/advice", face_fields(face(9))).expect(200)
    invited.collection(crops.name).enrol("newer", face(9))
    for part in ("export", "invitations"):
        crops.request("GET", f"/identities/newer/{part}").expect(200)
    crops.request("DELETE", "/identities/newer/invitations").expect(204)
    crops.person("DELETE", "newer").expect(204)
    assert crops.names() and crops.faces() and crops.info()
    key = client.request("POST", "/v1/keys", {"role": "enroll", "label": "door"}).expect(201)
    for name in ("key", "keys", "collections", "audit"):
        client.request("GET", f"/v1/{name}").expect(200)
    client.request("DELETE", f"/v1/keys/{key['id']}").expect(204)
    crops.request("DELETE").expect(204)

    # These depend on the set-up: the models' presence, and the kind of database.
    optional = {("POST", "/v1/detect"), ("POST", "/v1/compare"), ("GET", "/v1/backup")}
    client.request("POST", "/v1/detect", face_fields(face(0)))
    client.request("GET", "/v1/backup")
    assert client.succeeded | optional == set(operations())


def test_other_paths_and_methods_are_refused(client):
    assert client.request("GET", "/v1/nothing").refusal == (404, "route_not_found")
    assert client.request("GET", "/v1/collections/a/faces/b/c").refusal == (404, "route_not_found")
    reply = client.request("PUT", "/v1/keys")
    assert reply.refusal == (405, "method_not_allowed")
    assert reply.headers["Allow"] == "GET, POST"
