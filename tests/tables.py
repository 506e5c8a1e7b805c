"""Prints the methods' tables of docs/internals/accuracy.md. `make tables` runs it."""

import json
import subprocess

from harness.daemon import BINARY
from harness.data import SHARED

# Table 1 of the LICA paper: (accuracy, dimensions) of each method, or None where it is blank.
PAPER_METHODS = ["pca", "ica", "lica:pca", "lica"]
PAPER = {
    "ORL": ("orl", [], [(0.94, 25), (0.86, 30), (0.87, 24), (0.91, 15)]),
    "Yale": ("yale", ["--size=243x320"], [(0.70, 25), (0.76, 26), (0.73, 10), None]),
    "Yale, normalised": (
        "yale",
        ["--size=243x320", "--normalize=mean"],
        [(0.70, 27), (0.80, 27), (0.76, 30), (0.78, 30)],
    ),
}
PAPER_MOST_DIMS = 30
# The folder of each set, and how many faces of each person are enrolled.
SETS = {"ORL": ("orl", 5), "Yale": ("yale", 5), "Yale B": ("yaleb", 10)}


def evaluate(folder, *flags):
    command = [BINARY, "eval", SHARED / "data" / folder, "--strangers=0", "--format=json", *flags]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["results"]


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_paper_table():
    print_heading("Data", "Method", "Dimensions", "Paper", "faced", f"faced at {PAPER_MOST_DIMS}")
    for name, (folder, flags, cells) in PAPER.items():
        published = list(zip(PAPER_METHODS, cells, strict=True))
        methods = [
            f"{method}:dims={dims}"
            for method, cell in published
            for dims in (cell[1] if cell else PAPER_MOST_DIMS, PAPER_MOST_DIMS)
        ]
        protocol = ["--descriptor=pixels", "--folds=4", "--repeats=30", "--keep-repeats"]
        results = evaluate(folder, *flags, *protocol, "--methods", ",".join(methods))
        ours = {(r["method"], r["rows"]): f"{r['accuracy']:.3f}" for r in results}
        for method, cell in published:
            paper = (str(cell[1]), f"{cell[0]:.2f}", ours[method, cell[1]]) if cell else "---"
            print_row(name, f"`{method}`", *paper, ours[method, PAPER_MOST_DIMS])


def print_methods_table():
    columns = {
        f"{name}, {descriptor}": evaluate(
            folder,
            f"--descriptor={descriptor}",
            f"--enroll={enrolled}",
            "--repeats=10",
            "--methods=all",
        )
        for descriptor in ("pixels", "gradients")
        for name, (folder, enrolled) in SETS.items()
    }
    print_heading("Method", *columns)
    for row in zip(*columns.values(), strict=True):
        print_row(f"`{row[0]['method']}`", *(f"{100 * cell['accuracy']:.1f}" for cell in row))


if __name__ == "__main__":
    print_paper_table()
    print()
    print_methods_table()
