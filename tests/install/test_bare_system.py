"""Installs for real, in a Debian 12 that has nothing else. Run it on Debian 12 too."""

import functools
import re
import shutil

import pytest

from install import job
from install.checkout import build_package, copy_makers_files, publish, run
from install.roots import bare_root, inside

APT_INSTALL = ["apt-get", "install", "--yes", "--no-install-recommends"]


@pytest.fixture
def root(tmp_path):
    job.need_models()
    job.write_images(tmp_path / "photos", "photo")
    root = bare_root("bookworm", tmp_path / "root")
    shutil.move(tmp_path / "photos", root / "photos")
    run(*inside(root), "apt-get", "update")
    yield root
    shutil.rmtree(root)


def service(root, prefix):
    """Runs the unit's command as the unit's user, in the folder that systemd would make."""
    unit = (root / prefix / "lib/systemd/system/faced.service").read_text()
    user, command = (re.search(f"^{key}=(.*)", unit, re.M)[1] for key in ("User", "ExecStart"))
    run(*inside(root), "install", "-d", "-o", user, "-g", user, "-m", "700", "/var/lib/faced")
    as_user = ["setpriv", "--reuid", user, "--regid", user, "--clear-groups"]
    return job.serving(*inside(root), *as_user, *command.split(), "--listen=127.0.0.1:0")


def test_the_package(root, tmp_path):
    there = functools.partial(run, *inside(root))
    faced = functools.partial(there, "faced")
    shutil.move(build_package(tmp_path), root / "faced.deb")
    there(*APT_INSTALL, "/faced.deb")
    assert (root / "etc/systemd/system/multi-user.target.wants/faced.service").is_symlink()
    with service(root, "."):
        job.enrol(faced, "/photos", "photo")
        job.check_identified(faced, "/photos")

    there("apt-get", "purge", "--yes", "faced")
    for place in "usr/bin/faced", "usr/lib/faced", "usr/share/faced", "etc/faced":
        assert not (root / place).exists()
    there(*APT_INSTALL, "/faced.deb")
    with service(root, "."):
        job.check_identified(faced, "/photos")


def test_a_clone(root):
    there = functools.partial(run, *inside(root))
    faced = functools.partial(there, "faced")
    publish(root / "faced.git")
    there(*APT_INSTALL, "git", "make", "systemd-standalone-sysusers")
    there("git", "clone", "file:///faced.git", "/checkout")
    # In place of the downloads, so that apt is all that this test must reach.
    copy_makers_files(root / "makers")
    there("make", "-C", "/checkout", "install", "FROM=/makers")
    there("rm", "-r", "/checkout", "/faced.git", "/makers")
    there("systemd-sysusers")
    with service(root, "usr/local"):
        job.enrol(faced, "/photos", "photo")
        job.check_identified(faced, "/photos")
