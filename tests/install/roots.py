"""Bare Debian systems in folders. They need root, and a Debian mirror."""

import os
import shutil
from pathlib import Path

from harness.daemon import ROOT

from install.checkout import run

KEPT = Path(os.environ.get("FACED_TEST_ROOTS", ROOT / "build/roots"))
ENTER = """mount -t proc proc "$0/proc" &&
    exec chroot "$0" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"
"""


def bare_root(release, folder):
    """Copies a minimal system to `folder`. The original is made once, and kept."""
    assert os.geteuid() == 0, "these tests need root"
    original, partial = KEPT / release, KEPT / f"{release}.partial"
    if not original.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        run("debootstrap", "--variant=minbase", release, partial)
        partial.rename(original)
    run("cp", "--archive", original, folder)
    return folder


def inside(root):
    """What to put before a command to run it there. Its mounts end with it."""
    return ["unshare", "--mount", "sh", "-c", ENTER, root]
