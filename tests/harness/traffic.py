"""Random writes to a matrix collection, beside a simple model of what they should leave."""

import random

import numpy as np

from harness.client import eventually, face_fields

SIZE = 6
SETTINGS = {"input": "matrix", "size": SIZE, "sighting_days": 1}
# With all dimensions kept, each of these only turns the space, so distances stay as they are.
RIGID_TRAININGS = [{}, {"method": "glram", "dims": [SIZE, 1]}]
# Deleting someone with more faces may take several writes.
FACES_DELETED_AT_ONCE = 80


def snapshot(collection):
    """{name: number of faces}, as the store has it, after checking that memory agrees."""
    people = collection.client.pages(f"{collection.path}/identities", "identities")
    counts = {person["name"]: person["faces"] for person in people}
    info = collection.info()
    assert (info["identities"], info["faces"]) == (len(counts), sum(counts.values()))
    candidates = collection.identify([0] * SIZE, top_k=100)["candidates"]
    assert {c["identity"] for c in candidates} == {name for name in counts if counts[name]}
    return counts


class Traffic:
    """`people` maps each name to its vectors. Once a write is sent, `intended` is its outcome."""

    def __init__(self, collection, seed, prefix="p"):
        self.collection = collection
        self.random = random.Random(seed)
        self.prefix = prefix
        self.names = [f"{prefix}{number}" for number in range(12)]
        self.people = {}
        self.intended = {}
        self.deleting = None

    def vector(self):
        return tuple(self.random.randrange(-999, 999) / 8 for _ in range(SIZE))

    def step(self):
        self.intended = {name: list(vectors) for name, vectors in self.people.items()}
        self.deleting = None
        actions = [self.enrol] * 3 + [self.batch, self.delete_face, self.delete, self.rename]
        actions += [self.train, self.pass_by, self.regroup, self.invite]
        self.random.choice(actions)(self.random.choice(self.names))
        self.people = self.intended

    def enrol(self, name):
        vectors = self.intended.setdefault(name, [])
        if vectors and self.random.random() < 0.2:
            vector = vectors[0]
        else:
            vectors.append(vector := self.vector())
        self.collection.enrol(name, vector)

    def batch(self, _):
        faces = [(self.random.choice(self.names), self.vector()) for _ in range(5)]
        for name, vector in faces:
            self.intended.setdefault(name, []).append(vector)
        self.collection.enrol_all(faces)

    def delete_face(self, name):
        if self.people.get(name):
            face_id = self.collection.nearest(self.people[name][-1])["face"]
            self.intended[name].pop()
            self.collection.request("DELETE", f"/faces/{face_id}").expect(204)

    def delete(self, name):
        self.deleting = name
        self.intended.pop(name, None)
        self.collection.person("DELETE", name).expect(204 if name in self.people else 404)

    def rename(self, name):
        new_name, merge = self.random.choice(self.names), self.random.random() < 0.5
        if name not in self.people:
            status = 404
        elif new_name != name and new_name in self.people and not merge:
            status = 409
        else:
            status = 200
            moved = self.intended.pop(name)
            self.intended.setdefault(new_name, []).extend(moved)
        self.collection.person("PATCH", name, {"name": new_name, "merge": merge}).expect(status)

    def pass_by(self, name):
        """At a camera. Someone without a face comes as a stranger."""
        vector = self.random.choice(self.people.get(name) or [self.vector()])
        for _ in range(3):
            assert self.collection.identify(vector, source=self.prefix)["visit"]

    def regroup(self, name):
        if self.people.get(name):
            group, joins = f"{self.prefix}group", self.random.random() < 0.7
            self.collection.person("PATCH", name, {"groups": [group] * joins}).expect(200)
            found = self.collection.identify(self.vector(), group=group, top_k=100)["candidates"]
            assert (name in [candidate["identity"] for candidate in found]) == joins

    def invite(self, name):
        """The checks of enrolment may refuse a random face."""
        if name in self.people:
            made = self.collection.request("POST", f"/identities/{name}/invitations").expect(201)
            self.intended[name].append(vector := self.vector())
            key = {"Authorization": f"Bearer {made['key']}"}
            reply = self.collection.request("POST", "/faces", face_fields(vector), headers=key)
            reply.expect(201, 409)
            if reply.status == 409:
                self.intended[name].pop()

    def train(self, _):
        """A gallery may be too small for the method, or lose a face to another writer."""
        options, wait = self.random.choice(RIGID_TRAININGS), self.random.choice(["true", "false"])
        reply = self.collection.request("POST", "/train", options, wait=wait)
        reply.expect(200, 202, 409, 422)

    def check(self):
        """A search ranks this traffic's people as a plain scan of the model does."""
        probe = self.vector()
        expected = {
            name: np.linalg.norm(np.subtract(vectors, probe), axis=1).min()
            for name, vectors in self.people.items()
            if vectors
        }
        candidates = self.collection.identify(probe, top_k=100)["candidates"]
        found = {c["identity"]: c["distance"] for c in candidates if c["identity"] in self.names}
        assert found.keys() == expected.keys()
        assert np.allclose([found[name] for name in expected], list(expected.values()), rtol=1e-3)

    def resolve(self, counts):
        """After a write whose reply was lost or an error: it is whole, or absent. True if whole.

        Only a large deletion may stop halfway, and then each face is whole or gone.
        """
        mine = {name: count for name, count in counts.items() if name in self.names}
        whole = mine == counts_of(self.intended)
        if whole:
            self.people = self.intended
        elif len(vectors := self.people.get(self.deleting, [])) > FACES_DELETED_AT_ONCE:
            vectors[:] = [v for v in vectors if self.collection.nearest(v)["distance"] < 0.1]
        assert mine == counts_of(self.people)
        self.check()
        return whole


class Administration:
    """Random changes to the settings of a collection that nothing else changes meanwhile.

    `recipes` maps settings to their values, and `trainings` lists options that always succeed.
    """

    def __init__(self, collection, seed, recipes, trainings):
        self.collection = collection
        self.random = random.Random(seed)
        self.recipes, self.trainings = recipes, trainings
        info = collection.info()
        self.settings = {name: info[name] for name in (*recipes, "threshold")}
        self.method = collection.model()["method"]

    def step(self):
        self.random.choice([self.set_threshold] * 2 + [self.change_recipe, self.train])()

    def patch(self, fields):
        self.collection.request("PATCH", "", fields).expect(200)
        self.settings |= fields

    def some_recipe(self):
        """Takes it as the new one, and gives its fields."""
        name = self.random.choice(list(self.recipes))
        fields = {name: self.random.choice(self.recipes[name])}
        if fields[name] != self.settings[name]:
            self.settings |= fields | {"threshold": None}
        return fields

    def set_threshold(self):
        self.patch({"threshold": self.random.choice([None, *[self.random.uniform(0.1, 2)] * 3])})

    def change_recipe(self):
        self.patch(self.some_recipe() | self.random.choice([{}, {"threshold": 0.75}]))

    def train(self):
        options = self.random.choice(self.trainings)
        self.collection.train(**options, **self.some_recipe())
        if self.method or options:
            self.settings["threshold"] = None
        self.method = options.get("method")

    def erased(self):
        """After a deletion. A model that has learned from few people goes at once."""
        if self.method:
            self.settings["threshold"] = None

    def erase_without_networks(self, daemon, models, name, probe):
        """Restarts the daemon without its models folder, deletes someone, and puts it back."""
        daemon.stop()
        away = models.rename(models.with_name("away"))
        self.collection = daemon.start().client.collection(self.collection.name)
        refusal = self.collection.request("POST", "/identify", face_fields(probe)).refusal
        assert refusal == (503, "photos_unavailable")
        self.collection.person("DELETE", name).expect(503 if self.method else 204)
        assert self.collection.model()["erasure_pending"] == bool(self.method)
        away.rename(models)
        eventually(lambda: "error" not in self.collection.model())
        eventually(lambda: not self.collection.model()["erasure_pending"])
        self.erased()

    def check(self, probe):
        info, model = self.collection.info(), self.collection.model()
        assert {name: info[name] for name in self.settings} == self.settings
        assert (model["method"], model["erasure_pending"]) == (self.method, False)
        threshold = self.settings["threshold"]
        assert (model["calibration"]["status"] == "setting") == (threshold is not None)
        for verdict in self.collection.identify_all(probe):
            if threshold is not None and verdict["identity"]:
                assert verdict["candidates"][0]["distance"] <= threshold


def counts_of(people):
    return {name: len(vectors) for name, vectors in people.items()}
