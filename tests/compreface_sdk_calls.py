"""Makes each call of compreface-sdk. Arguments: port, key, two photos of a person, a stranger's."""

import sys
from pathlib import Path

from compreface import CompreFace

port, key, first, second, stranger = sys.argv[1:]
server = CompreFace("http://127.0.0.1", port)
recognition = server.init_face_recognition(key)
faces, subjects = recognition.get_face_collection(), recognition.get_subjects()
options = {"limit": 0, "det_prob_threshold": 0.8, "face_plugins": "age,landmarks", "status": False}

assert subjects.add("someone") == {"subject": "someone"}
assert subjects.update("someone", "Someone Else") == {"updated": True}
assert subjects.list() == {"subjects": ["Someone Else"]}

added = faces.add(first, "José", {"det_prob_threshold": 0.8})
assert added == {"image_id": added["image_id"], "subject": "José"}
assert faces.list()["faces"] == [added]

(face,) = recognition.recognize(second, options | {"prediction_count": 1})["result"]
assert face["subjects"][0]["subject"] == "José" and face["subjects"][0]["similarity"] > 0.85
assert len(face["landmarks"]) == 5 and "age" not in face
(face,) = recognition.recognize(Path(stranger).read_bytes())["result"]
assert face["subjects"][0]["similarity"] < 0.5

(face,) = faces.verify(second, added["image_id"], options)["result"]
assert face["subject"] == "José" and face["similarity"] > 0.85
(face,) = server.init_face_detection(key).detect(second, options)["result"]
assert face["box"]["x_min"] < 125 < face["box"]["x_max"]
(pair,) = server.init_face_verification(key).verify(first, second, options)["result"]
assert pair["face_matches"][0]["similarity"] > 0.85

assert faces.delete(added["image_id"]) == added
faces.add(second, "José")
assert faces.delete_all("")["code"] == 26
assert faces.delete_all("José") == {"deleted": 1}
assert subjects.delete("Someone Else") == {"subject": "Someone Else"}
faces.add(stranger, "last")
assert subjects.delete_all() == {"deleted": 1}
assert subjects.list() == {"subjects": []}
