"""Copies of the working tree, to install from and then delete."""

import os
import shutil
import subprocess
import time

from harness.daemon import BINARY, MODELS, ROOT, clean_environment

RUNTIME = ROOT / "build/onnxruntime"
# What `make models` downloads.
MAKERS_FILES = [
    line.rpartition("/")[2]
    for line in (ROOT / "config/models/pinned.txt").read_text().splitlines()
    if not line.startswith("#")
]


def run(*command, **options):
    """The standard output of a command that must succeed, run as if not from make."""
    inherited = {
        name: value
        for name, value in clean_environment().items()
        if name not in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "DESTDIR", "PREFIX")
    }
    options["env"] = inherited | options.get("env", {})
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def publish(repository):
    """Commits the working tree, as it is now, to a new bare repository."""
    run("git", "init", "--bare", repository)
    git = ["git", "--git-dir", repository, "--work-tree", ROOT]
    run(*git, "add", "--all")
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message", "Test")


def clone(folder):
    publish(folder / "faced.git")
    run("git", "clone", (folder / "faced.git").as_uri(), folder / "checkout")
    return folder / "checkout"


def built_clone(folder):
    """A clone that has been given this build and the tests' models, to save making them."""
    checkout = clone(folder)
    build = checkout / "build"
    for name in "objects", "generated":
        shutil.copytree(BINARY.parent / name, build / name)
    for name in "embedded.o", "libfaced.a", "libserver.a", "runtime-name", "faced":
        shutil.copy(BINARY.parent / name, build)
    now = time.time()
    for path in build.rglob("*"):
        os.utime(path, (now, now))
    (build / "onnxruntime").symlink_to(RUNTIME)
    (checkout / "models").symlink_to(MODELS)
    return checkout


def copy_makers_files(folder):
    folder.mkdir()
    for name in MAKERS_FILES:
        shutil.copy(MODELS / name, folder)


def build_package(folder, *settings):
    checkout, package = built_clone(folder), folder / "faced.deb"
    run("make", "deb", "OFFLINE=1", *settings, cwd=checkout)
    (built,) = (checkout / "build").glob("faced_*.deb")
    built.rename(package)
    shutil.rmtree(checkout)
    return package
