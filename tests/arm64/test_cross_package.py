"""The cross-built .deb, unpacked and not installed."""

import os
import re

from harness.daemon import MODELS, ROOT
from install.checkout import run


def test_the_package_is_for_arm64_and_depends_on_every_library(tmp_path):
    run("make", "deb", "ARCH=arm64", "OFFLINE=1", f"MODELS={MODELS}", cwd=ROOT)
    (package,) = (ROOT / "build/arm64").glob("faced_*_arm64.deb")
    run("dpkg-deb", "--extract", package, tmp_path)
    program = tmp_path / "usr/bin/faced"
    assert "/usr/share/faced/models" in run("qemu-aarch64", program, "serve", "--help")
    assert ".SS" in run("zcat", tmp_path / "usr/share/man/man1/faced.1.gz")

    depends = run("dpkg-deb", "--field", package, "Depends")
    needed = re.findall(r"NEEDED.*\[(lib[a-z]+)", run("readelf", "--dynamic", program))
    assert "libseccomp" in needed
    assert [name for name in needed if name not in depends and name != "libm"] == []


def test_no_library_rewrites_its_own_code():
    """The systemd unit forbids that, so the service would not start."""
    root = os.environ["QEMU_LD_PREFIX"]
    listing = run("qemu-aarch64", "-E", "LD_TRACE_LOADED_OBJECTS=1", ROOT / "build/arm64/faced")
    libraries = re.findall(r"=> (\S+)", listing)
    assert len(libraries) > 20
    assert [name for name in libraries if "TEXTREL" in run("readelf", "-d", root + name)] == []
