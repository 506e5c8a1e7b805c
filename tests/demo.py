"""Enrols, trains and identifies drawn faces against a real daemon, and prints the result."""

import sys
import tempfile

from harness.daemon import Daemon
from harness.drawing import face, gallery, person_name

PEOPLE, SHOTS, SHOWN = 20, 4, 4


def main():
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        print(f"Started faced at {daemon.url}")
        crops = daemon.client.create("demo", input="crop")
        crops.enrol_all(gallery(PEOPLE, SHOTS))
        print(f"Enrolled {PEOPLE} drawn people, {SHOTS} pictures each")
        model = crops.train()
        rows, columns = model["shape"]
        print(f"Trained {model['method']}, with features of {rows} x {columns}")

        print(f"\n{'A new picture of':20}{'Answer':12}Score")
        mistakes = 0
        for person in range(PEOPLE - SHOWN, PEOPLE + SHOWN):
            truth = person_name(person) if person < PEOPLE else None
            verdict = crops.identify(face(person, SHOTS))
            answer, score = verdict["identity"], verdict["candidates"][0]["score"]
            print(f"{truth or 'a stranger':20}{answer or 'unknown':12}{score:.2f}")
            mistakes += answer != truth
        print(f"\n{2 * SHOWN - mistakes} of {2 * SHOWN} answers are right")
        return mistakes


if __name__ == "__main__":
    sys.exit(main())
