"""What the set-up does where an address or a library falls short."""

import hashlib
import os
import subprocess

from harness.daemon import ROOT

# Stands in for curl: an address's last word is the file's content, and "absent" fails.
CURL = """#!/bin/sh
while [ "$1" != --output ]; do shift; done
[ "${3##*/}" != absent ] && printf %s "${3##*/}" >"$2"
"""


def test_a_download_tries_each_address_until_the_bytes_are_right(tmp_path):
    (tmp_path / "curl").write_text(CURL)
    (tmp_path / "curl").chmod(0o755)

    def download(addresses):
        script = '. config/models/download.sh; download "$@"'
        wanted = hashlib.sha256(b"right").hexdigest()
        command = ["sh", "-c", script, "sh", addresses, wanted, tmp_path / "file"]
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True).returncode

    assert download("a/absent b/wrong") != 0
    assert [path.name for path in tmp_path.iterdir()] == ["curl"]
    assert download("a/absent b/wrong c/right d/wrong") == 0
    assert (tmp_path / "file").read_text() == "right"


def test_an_old_system_is_refused_by_name(tmp_path):
    (tmp_path / "libheif.pc").write_text("Name: libheif\nDescription: old\nVersion: 1.12.0\n")
    result = subprocess.run(
        ["make", f"BUILD={tmp_path}/build"],
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], "PKG_CONFIG_PATH": tmp_path},
        capture_output=True,
        text=True,
    )
    assert result.returncode != 0
    assert "Ubuntu 24.04" in result.stderr and "compiling" not in result.stdout
