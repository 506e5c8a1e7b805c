"""Enrols and identifies real faces against a real daemon, or drawn ones where photos are off."""

import sys
import tempfile

from harness.daemon import Daemon
from harness.drawing import face, gallery, person_name
from harness.photos import jpeg, scene
from harness.portraits import SOURCES, framed, have_portraits, original

PEOPLE, SHOTS, SHOWN = 20, 4, 4


def report(heading, answers):
    """Prints (who is shown, the right name or None, verdict) rows, and counts the mistakes."""
    print(f"\n{heading:20}{'Answer':18}Score")
    for shown, _, verdict in answers:
        answer, score = verdict["identity"] or "unknown", verdict["candidates"][0]["score"]
        print(f"{shown:20}{answer:18}{score:.2f}")
    return sum(verdict["identity"] != truth for _, truth, verdict in answers)


def show_portraits(collection):
    first, second = SOURCES
    left, right = framed(first).rotate(12), framed(second).rotate(-8)
    both = jpeg(scene((900, 500), (left, 250, 250, 170), (right, 660, 250, 120)))
    print(f"The picture to identify has two portraits side by side: {first} and {second}")
    enrolled, mistakes = [], 0
    for name in SOURCES:
        collection.enrol(name, original(name).read_bytes())
        enrolled.append(name)
        print(f"\nEnrolled {name}", end=f". {second} is a stranger.\n" if name == first else ".\n")
        faces = sorted(collection.identify_all(both), key=lambda found: found["box"]["x"])
        truths = [shown if shown in enrolled else None for shown in SOURCES]
        mistakes += report("The face of", list(zip(SOURCES, truths, faces, strict=True)))
    print(
        "\nThe picture is made of the enrolled photos, tilted and resized, so it is an easy case."
        "\nTo try other photos of a person, start faced with `make run`."
        "\nThe portraits are in the public domain, by NASA and the US Navy."
    )
    return mistakes


def show_drawings(crops):
    crops.enrol_all(gallery(PEOPLE, SHOTS))
    print(f"Enrolled {PEOPLE} drawn people, {SHOTS} pictures each")
    model = crops.train()
    rows, columns = model["shape"]
    print(f"Trained {model['method']}, with features of {rows} x {columns}")
    answers = []
    for person in range(PEOPLE - SHOWN, PEOPLE + SHOWN):
        truth = person_name(person) if person < PEOPLE else None
        answers.append((truth or "a stranger", truth, crops.identify(face(person, SHOTS))))
    return report("A new picture of", answers)


def main():
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        print(f"Started faced at {daemon.url}")
        photos = daemon.client.collection("photos")
        reply = photos.request("PUT", "", {"input": "photo"})
        if reply.status == 201 and have_portraits():
            mistakes = show_portraits(photos)
        else:
            why = "Run `make test-portraits`." if reply.status == 201 else reply.message
            print(f"Real photos cannot be shown, so these faces are drawn. {why}")
            mistakes = show_drawings(daemon.client.create("drawings", input="crop"))
        print(f"\nWrong answers: {mistakes}" if mistakes else "\nEvery answer is right")
        return mistakes


if __name__ == "__main__":
    sys.exit(main())
