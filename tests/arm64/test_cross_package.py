"""The cross-built .deb, unpacked and not installed."""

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
