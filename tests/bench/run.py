"""Measures faced beside its peers, and prints a Markdown table of medians."""

import argparse
import importlib
import os
import platform
import re
import subprocess
import time
import warnings
from importlib.metadata import version

import cv2

from bench.measure import CORES, Absent, Effort, row

# Modules load only when chosen, since some of the peers are slow to import.
GROUPS = {
    "crops": ("crops", "identify"),
    "photos": ("photos", "identify"),
    "photo-rate": ("beside_openvino", "all_cores"),
    "photo-alone": ("beside_openvino", "alone"),
    "photo-group": ("beside_openvino", "group"),
    "photo-enrol": ("beside_openvino", "enrol"),
    "formats": ("formats", "identify"),
    "cameras": ("cameras", "eight"),
    "search": ("search", "one_thread"),
    "concurrent": ("search", "all_cores"),
    "kernels": ("search", "variants"),
    "train-vector": ("training", "vector_methods"),
    "train-matrix": ("training", "matrix_methods"),
    "cluster": ("cluster", "group_faces"),
    "million": ("scale", "million"),
}
PEERS = (
    "faiss-cpu opencv-contrib-python-headless face_recognition scikit-learn numpy flask gunicorn"
    " openvino nncf pillow pillow-heif pyvips"
)
FULL = Effort(rounds=3, queries=30, load_seconds=2, faces=1_000_000, patience=10)
QUICK = Effort(rounds=1, queries=10, load_seconds=1, faces=100_000, patience=5)


def describe_machine():
    model = re.search(r"Model name:\s+(.*)", subprocess.getoutput("LC_ALL=C lscpu"))
    print(f"{model[1] if model else platform.machine()}, {CORES} cores, ", end="")
    print(f"load average {os.getloadavg()[0]:.1f} at the start.")
    print("Peers:", ", ".join(f"{peer} {version(peer)}" for peer in PEERS.split()) + ".\n")


def run(group, effort):
    module, function = GROUPS[group]
    try:
        for line in getattr(importlib.import_module(f"bench.{module}"), function)(effort):
            print(line, flush=True)
    except Absent as reason:
        print(row(f"`{group}`", f"not run: {reason}", "", "", ""), flush=True)


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of: {' '.join(GROUPS)}")
    parser.add_argument("--quick", action="store_true", help="a rough run, to try things out")
    arguments = parser.parse_args()
    groups = " ".join(arguments.rows).replace(",", " ").split() or GROUPS
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"no rows are called {', '.join(unknown)}. Choose from: {' '.join(GROUPS)}")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    warnings.filterwarnings("ignore", module="face_recognition_models")
    if arguments.quick:
        print("A quick run. Its large collection is a tenth of the size that the targets assume.")
    describe_machine()
    print(row("Work", "faced", "Beside", "Ratio", "Target"))
    print(row(*5 * ["---"]))
    start = time.monotonic()
    for group in groups:
        run(group, QUICK if arguments.quick else FULL)
    print(f"\nThe run took {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()
