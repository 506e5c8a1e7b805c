"""The .deb, unpacked and not installed. test_bare_system.py installs it."""

import functools

import pytest

from install import job
from install.checkout import build_package, run


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("dpkg-deb", "--raw-extract", build_package(folder), folder / "root")
    return folder / "root"


def test_enrols_and_identifies_with_the_service_settings(root, tmp_path):
    job.need_models()
    job.write_images(tmp_path, "photo")
    places = {
        "FACED_CONFIG": str(root / "etc/faced/faced.ini"),
        "FACED_DATA": str(tmp_path / "data"),
        "FACED_MODELS": str(root / "usr/share/faced/models"),
    }
    program = root / "usr/bin/faced"
    faced = functools.partial(run, program, env=places)
    with job.serving(program, "serve", "--listen=127.0.0.1:0", env=places):
        job.enrol(faced, tmp_path, "photo")
        job.check_identified(faced, tmp_path)


def test_depends_on_what_it_loads(root):
    (depends,) = (
        line for line in (root / "DEBIAN/control").read_text().splitlines() if "Depends:" in line
    )
    for package in "libmicrohttpd", "libopenblas", "libheif-plugin-libde265":
        assert package in depends
    assert "-dev" not in depends
    assert "onnxruntime" not in depends and not (root / "usr/lib/faced").exists()


def test_brings_onnx_runtime_when_asked(tmp_path):
    job.need_runtime()
    package = build_package(tmp_path, "ONNX_RUNTIME=1")
    depends = run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert ("libonnxruntime" in depends) != (tmp_path / "root/usr/lib/faced").exists()
    job.try_a_network_that_needs_the_runtime(tmp_path / "root/usr/bin/faced", tmp_path).expect(201)


def test_makes_the_user_before_it_starts_the_service(root):
    script = (root / "DEBIAN/postinst").read_text()
    assert script.index("systemd-sysusers") < script.index("deb-systemd-invoke")
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/faced/faced.ini\n"
    assert "\ndata = /var/lib/faced\n" in (root / "etc/faced/faced.ini").read_text()


def test_root_owns_every_file_whoever_built_it(root):
    listing = run("dpkg-deb", "--contents", root.parent / "faced.deb").splitlines()
    assert {line.split()[1] for line in listing} == {"root/root"}
