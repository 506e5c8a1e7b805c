"""Runs schemathesis against a real daemon. Arguments: its path, and the examples per route."""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness.daemon import Daemon
from harness.drawing import gallery

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


def run(program, examples, daemon, settings, *flags):
    Path(daemon.data.parent, "schemathesis.toml").write_text(settings)
    command = [Path(program).resolve(), "run", f"{daemon.url}/openapi.yaml", "--seed", "1"]
    command += ["--header", f"Authorization: Bearer {daemon.key}", "--checks", CHECKS]
    command += ["--max-examples", examples, "--phases", "fuzzing", *flags]
    # The stream never ends, and a made-up receiver would have the daemon call a made-up address.
    for operation in ("streamSightings", "createReceiver"):
        command += ["--exclude-operation-id", operation]
    return subprocess.run(command, cwd=daemon.data.parent).returncode


def main(program, examples):
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        daemon.client.create("crops", input="crop", size=[28, 24]).enrol_all(gallery(4, 3))
        # Made-up names would rarely get past the look-up of the collection.
        existing = '[parameters]\n"path.collection" = "crops"\n"path.name" = "person-00"\n'
        inside = run(program, examples, daemon, existing, "--exclude-method", "DELETE")
        outside = "--include-path-regex", r"\{(collection|id|name)\}$"
        return inside or run(program, examples, daemon, "", *outside)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
