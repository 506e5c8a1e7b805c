"""Bare Debian systems in folders. They need root, and a Debian mirror."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from harness.daemon import ROOT

from install.checkout import run

KEPT = Path(os.environ.get("FACED_TEST_ROOTS", ROOT / "build/roots"))
ENTER = """mount -t proc proc "$0/proc" &&
    exec chroot "$0" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"
"""


EMULATE = """mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
    cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
"""


@contextlib.contextmanager
def arm64_namespace():
    """What to put before a command, so that the ARM64 programs that it starts run under QEMU.

    From Linux 6.7 a user namespace can have such a handler of its own, so the machine gets none.
    """
    hold = ["unshare", "--user", "--mount", "sh", "-c", "echo; read _"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        for ids in "uid_map", "gid_map":
            Path(f"/proc/{holder.pid}/{ids}").write_text("0 0 65536")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount"]
        run(*enter, "sh", "-c", EMULATE)
        yield enter


def bare_root(release, folder, arm64=None):
    """Copies a minimal system to `folder`. The original is made once, and kept.

    With an arm64_namespace(), it is a system for ARM64.
    """
    assert os.geteuid() == 0, "these tests need root"
    name = f"{release}-arm64" if arm64 else release
    original, partial = KEPT / name, KEPT / f"{name}.partial"
    if not original.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        foreign = ["--arch=arm64", "--foreign"] if arm64 else []
        run("debootstrap", "--variant=minbase", *foreign, release, partial)
        if arm64:  # in a container, debootstrap makes no devices, which the namespace cannot
            finish = ["chroot", partial, "/debootstrap/debootstrap", "--second-stage"]
            run(*arm64, *finish, env={"container": "lxc"})
        partial.rename(original)
    run("cp", "--archive", original, folder)
    return folder


def inside(root):
    """What to put before a command to run it there. Its mounts end with it."""
    return ["unshare", "--mount", "sh", "-c", ENTER, root]
