"""Builds the real Dockerfile with buildah, on a base made by debootstrap, and uses the image."""

import functools
import json
import os
import platform
import re
import shutil
import subprocess

import pytest
import yaml
from harness.daemon import BINARY, ROOT
from harness.image_files import LOSSY
from PIL import Image

from install import job
from install.checkout import clone, copy_makers_files, run
from install.roots import bare_root

DOCKERFILE = "docker/Dockerfile"
MAX_MEGABYTES = 200
# What Debian's slim images leave out, of their own files and of any package installed later.
LEFT_OUT = [f"usr/share/{name}/*" for name in ("doc", "info", "lintian", "locale", "man")]


def slim_root(folder):
    root = bare_root("trixie", folder)
    rules = [f"path-exclude /{pattern}\n" for pattern in LEFT_OUT]
    rules += ["path-include /usr/share/doc/*/copyright\n", "force-unsafe-io\n"]
    (root / "etc/dpkg/dpkg.cfg.d/slim").write_text("".join(rules))
    for pattern in *LEFT_OUT, "var/cache/apt/*", "var/lib/apt/lists/*":
        for top in root.glob(pattern):
            run("find", top, "-type", "f", "-not", "-name", "copyright", "-delete")
    return root


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("container")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def buildah(folder):
    """The start of a command, with a store of its own that holds the base image."""
    job.need_models()
    command = ["env", "BUILDAH_ISOLATION=chroot", "BUILDAH_FORMAT=docker", "buildah"]
    command += ["--storage-driver=vfs", "--root", folder / "store", "--runroot", folder / "run"]
    checkout = clone(folder)
    copy_makers_files(checkout / "models")
    base_name = re.search(r"^FROM (\S+)$", (checkout / DOCKERFILE).read_text(), re.MULTILINE)[1]
    base = run(*command, "from", "scratch").strip()
    run(*command, "add", base, slim_root(folder / "base"), "/")
    run(*command, "commit", "--rm", base, base_name)
    return command


def build(buildah, folder, *flags):
    run(*buildah, "build", "--pull-never", "--file", DOCKERFILE, *flags, cwd=folder / "checkout")


@pytest.fixture(scope="module")
def image(buildah, folder):
    build(buildah, folder, "--tag", "faced")
    return json.loads(run(*buildah, "inspect", "--type", "image", "faced"))


def test_size(image):
    layers = json.loads(image["Manifest"])["layers"]
    assert all(layer["mediaType"].endswith("tar") for layer in layers), "sizes are compressed"
    sizes = [layer["size"] / 1e6 for layer in layers]
    print(f"\nThe image takes {sum(sizes):.0f} MB unpacked, and its base {sizes[0]:.0f} MB.")
    assert sum(sizes) < MAX_MEGABYTES


@pytest.fixture
def enter(buildah, image, tmp_path):
    """The start of a command that runs in a new container, with nothing writable but its volume."""
    container = run(*buildah, "from", "--pull-never", "faced").strip()
    (volume,) = image["Docker"]["config"]["Volumes"]
    root = run(*buildah, "mount", container).strip()
    # As Docker does, a new volume gets the owner and mode of the image's folder.
    run("cp", "--archive", root + volume, tmp_path / "volume")
    job.write_images(tmp_path / "photos", "photo")
    # Other formats than JPEG take a confined worker, and the image's own decoders.
    visitors = sorted((tmp_path / "photos/visitors").iterdir())
    for path, format in zip(visitors, ("HEIC", "AVIF", "TIFF holding a JPEG"), strict=False):
        path.write_bytes(LOSSY[format](Image.open(path)))
    (tmp_path / "empty").mkdir()
    mounts = [f"{tmp_path}/volume:{volume}", f"{tmp_path}/photos:/photos:ro"]
    mounts += [f"{tmp_path}/empty:{place}:ro" for place in ("/tmp", "/var/tmp", "/run/lock")]
    # The container shares this machine's network.
    options = ["--env=FACED_LISTEN=127.0.0.1:0", *(f"--volume={mount}" for mount in mounts)]
    return [*buildah, "run", *options, container, "--"]


def test_enrols_and_identifies_with_only_its_volume_writable(enter, image, tmp_path):
    config = image["Docker"]["config"]
    assert int(run(*enter, "id", "-u")) != os.geteuid() == 0
    writable = "find / -xdev -writable -not -type l 2>/dev/null || true"
    assert run(*enter, "sh", "-c", writable).split() == list(config["Volumes"])

    def healthy():
        check = [*enter, "sh", "-c", config["Healthcheck"]["Test"][1]]
        return subprocess.run(check, capture_output=True, check=False).returncode == 0

    faced = functools.partial(run, *enter, *config["Entrypoint"])
    serve = [*enter, *config["Entrypoint"], *config["Cmd"]]
    assert not healthy()
    with (tmp_path / "log").open("w") as log, job.serving(*serve, stderr=log):
        assert healthy()
        job.enrol(faced, "/photos", "photo")
        job.check_identified(faced, "/photos")
        faced("backup", "/data/copy.db")
        lines = (tmp_path / "log").read_text().splitlines()
        assert {line[:8] for line in lines} == {'{"time":'}
    assert not healthy()
    with job.serving(*serve, stderr=subprocess.DEVNULL):
        job.check_identified(faced, "/photos")
        faced("train", "door", "--method", "pca")  # which calls LAPACK


def test_compose_file_fits_the_image(image):
    config = image["Docker"]["config"]
    service = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]["faced"]
    assert [mount.partition(":")[2] for mount in service["volumes"]] == list(config["Volumes"])
    ports = [f"{mapping.rpartition(':')[2]}/tcp" for mapping in service["ports"]]
    assert ports == list(config["ExposedPorts"])


# Unpacks only what the package depends on, and runs the program with that.
RUN_THE_PACKAGE = """
depends=$(dpkg-deb --field /package/*.deb Depends | sed 's/([^)]*)//g; s/ //g; s/,/ /g')
config/sysroot.sh arm64 /tmp/root $depends >&2
dpkg-deb --extract /package/faced_*_arm64.deb /tmp/faced
qemu-aarch64 -L /tmp/root -E LD_BIND_NOW=1 /tmp/faced/usr/bin/faced --version
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="cross-builds on x86-64")
def test_the_first_stage_cross_builds_a_package_that_runs_on_arm64(buildah, folder):
    """The last stage runs ARM64 programs, which takes a handler in this machine's kernel."""
    # Debian 12's buildah does not set the second by itself.
    platforms = ["--platform=linux/arm64", "--build-arg=BUILDPLATFORM=linux/amd64"]
    build(buildah, folder, *platforms, "--target=build", "--tag=cross")
    container = run(*buildah, "from", "--pull-never", "localhost/cross").strip()
    version = run(*buildah, "run", container, "--", "sh", "-ec", RUN_THE_PACKAGE)
    assert version == run(BINARY, "--version")
