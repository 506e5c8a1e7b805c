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
from harness.daemon import ROOT
from harness.image_files import LOSSY
from PIL import Image

from install import job
from install.checkout import clone, copy_makers_files, run
from install.roots import arm64_namespace, bare_root

DOCKERFILE = "docker/Dockerfile"
MAX_MEGABYTES = 200
# What Debian's slim images leave out, of their own files and of any package installed later.
LEFT_OUT = [f"usr/share/{name}/*" for name in ("doc", "info", "lintian", "locale", "man")]


def slim_root(folder, arm64=None):
    root = bare_root("trixie", folder, arm64)
    rules = [f"path-exclude /{pattern}\n" for pattern in LEFT_OUT]
    rules += ["path-include /usr/share/doc/*/copyright\n", "force-unsafe-io\n"]
    (root / "etc/dpkg/dpkg.cfg.d/slim").write_text("".join(rules))
    for pattern in *LEFT_OUT, "var/cache/apt/*", "var/lib/apt/lists/*":
        for top in root.glob(pattern):
            run("find", top, "-type", "f", "-not", "-name", "copyright", "-delete")
    return root


@pytest.fixture(scope="module", params=["native", "arm64"])
def arm64(request):
    """What to put before a command to have ARM64 emulated. It is empty for this machine's image."""
    if request.param == "native":
        yield []
    elif platform.machine() != "x86_64":
        pytest.skip("cross-builds on x86-64")
    else:
        with arm64_namespace() as enter:
            yield enter


@pytest.fixture(scope="module")
def folder(tmp_path_factory, arm64):
    folder = tmp_path_factory.mktemp("container")
    yield folder
    shutil.rmtree(folder)


def add_base(buildah, root, name, *options):
    base = run(*buildah, "from", "scratch").strip()
    run(*buildah, "add", base, root, "/")
    run(*buildah, "config", *options, base)
    run(*buildah, "commit", "--rm", "--manifest", name, base)


@pytest.fixture(scope="module")
def buildah(folder, arm64):
    """The start of a command, with a store of its own that holds the base image."""
    job.need_models()
    command = [*arm64, "env", "BUILDAH_ISOLATION=chroot", "BUILDAH_FORMAT=docker", "buildah"]
    command += ["--storage-driver=vfs", "--root", folder / "store", "--runroot", folder / "run"]
    base_name = re.search(r"^FROM \S+ (\S+)$", (ROOT / DOCKERFILE).read_text(), re.MULTILINE)[1]
    add_base(command, slim_root(folder / "base"), base_name)
    if arm64:
        add_base(command, slim_root(folder / "base-arm64", arm64), base_name, "--arch=arm64")
    return command


@pytest.fixture(scope="module")
def image(buildah, folder, arm64):
    checkout = clone(folder)
    copy_makers_files(checkout / "models")
    flags = ["--pull-never", "--tag=faced", "--file", checkout / DOCKERFILE]
    if arm64:  # Debian 12's buildah does not set the arguments by itself
        flags += ["--platform=linux/arm64", "--build-arg=TARGETPLATFORM=linux/arm64"]
        flags += ["--build-arg=BUILDPLATFORM=linux/amd64"]
    run(*buildah, "build", *flags, checkout)
    return json.loads(run(*buildah, "inspect", "--type", "image", "faced"))


def test_size(image):
    layers = json.loads(image["Manifest"])["layers"]
    assert all(layer["mediaType"].endswith("tar") for layer in layers), "sizes are compressed"
    sizes = [layer["size"] / 1e6 for layer in layers]
    print(f"\nThe image takes {sum(sizes):.0f} MB unpacked, and its base {sizes[0]:.0f} MB.")
    assert sum(sizes) < MAX_MEGABYTES


@pytest.fixture
def enter(buildah, image, arm64, tmp_path):
    """The start of a command that runs in a new container, with nothing writable but its volume."""
    container = run(*buildah, "from", "--pull-never", "faced").strip()
    (volume,) = image["Docker"]["config"]["Volumes"]
    root = run(*buildah, "mount", container).strip()
    # As Docker does, a new volume gets the owner and mode of the image's folder.
    run("cp", "--archive", root + volume, tmp_path / "volume")
    job.write_images(tmp_path / "photos", "photo")
    # Other formats than JPEG take the image's own decoders, and a worker that QEMU cannot confine.
    visitors = [] if arm64 else sorted((tmp_path / "photos/visitors").iterdir())
    for path, format in zip(visitors, ("HEIC", "AVIF", "TIFF holding a JPEG"), strict=False):
        path.write_bytes(LOSSY[format](Image.open(path)))
    (tmp_path / "empty").mkdir()
    mounts = [f"{tmp_path}/volume:{volume}", f"{tmp_path}/photos:/photos:ro"]
    mounts += [f"{tmp_path}/empty:{place}:ro" for place in ("/tmp", "/var/tmp", "/run/lock")]
    # The container shares this machine's network.
    options = ["--env=FACED_LISTEN=127.0.0.1:0", *(f"--volume={mount}" for mount in mounts)]
    return [*buildah, "run", *options, container, "--"]


def test_enrols_and_identifies_with_only_its_volume_writable(enter, image, arm64, tmp_path):
    config = image["Docker"]["config"]
    assert run(*enter, "uname", "-m").strip() == ("aarch64" if arm64 else platform.machine())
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
