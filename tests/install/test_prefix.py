"""`make install` from a clone, which is deleted before anything is used."""

import ctypes.util
import functools
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.daemon import MODELS, ROOT

from install import job
from install.checkout import MAKERS_FILES, built_clone, copy_makers_files, run


def files_in(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged in DESTDIR, as a packager does, and by someone with a strict umask."""
    folder = tmp_path_factory.mktemp("prefix")
    checkout, stage, prefix = built_clone(folder), folder / "stage", folder / "local"
    settings = [f"PREFIX={prefix}", f"DESTDIR={stage}", "OFFLINE=1"]
    run("make", "install", *settings, cwd=checkout, umask=0o077)
    assert not prefix.exists()
    (stage / prefix.relative_to("/")).rename(prefix)
    assert files_in(stage) == []
    shutil.rmtree(checkout)
    return prefix


@pytest.mark.parametrize("kind", ["photo", "crop"])
def test_enrols_and_identifies(prefix, tmp_path, kind):
    if kind == "photo":
        job.need_models()
    job.write_images(tmp_path, kind)
    faced = functools.partial(run, prefix / "bin/faced", cwd=tmp_path)
    with job.serving(prefix / "bin/faced", "serve", "--listen=127.0.0.1:0", cwd=tmp_path) as daemon:
        job.enrol(faced, tmp_path, kind)
        job.check_identified(faced, tmp_path)
        assert f"{ROOT}/" not in Path(f"/proc/{daemon.pid}/maps").read_text()


def test_no_file_names_where_it_was_built(prefix):
    for path in files_in(prefix):
        contents = path.read_bytes()
        for place in ROOT / "build", prefix.parent / "checkout", prefix.parent / "stage":
            assert bytes(place) not in contents, path
        # As debugging information would hold it.
        assert not re.search(rb"\W" + re.escape(bytes(ROOT)) + b"\0", contents), path
        assert not re.search(rb"@(PREFIX|MODELS|VERSION|SYSCONFDIR)@", contents), path


def test_everyone_may_read_and_only_the_owner_write(prefix):
    modes = {path: path.stat().st_mode & 0o777 for path in prefix.rglob("*")}
    assert {path for path, mode in modes.items() if mode not in (0o644, 0o755)} == set()


def all_helps(faced, *words):
    """(usage, flags) of every command under `words`."""
    text = faced(*words, "--help")
    if "\nFlags:\n" in text:
        return [(re.match("Usage: (.*)", text)[1], text.partition("\nFlags:\n")[2].splitlines())]
    pattern = rf"^  faced {words[0]} (\w+).*FLAGS" if words else r"^  ([a-z]+)  "
    names = re.findall(pattern, text, re.MULTILINE)
    assert names, text
    return [found for name in names for found in all_helps(faced, *words, name)]


def test_the_man_page_has_every_flag_under_its_command(prefix):
    faced = functools.partial(run, prefix / "bin/faced")
    page = prefix / "share/man/man1/faced.1"
    assert run("mandoc", "-T", "lint", "-W", "warning", page) == ""
    shown = re.sub(".\b", "", run("mandoc", "-T", "ascii", "-O", "width=400", page))
    sections = [" ".join(part.split()) for part in re.split(r"\n   (?=faced )", shown)]
    for usage, flags in all_helps(faced):
        (section,) = (part for part in sections if part.startswith(usage))
        for flag in flags:
            assert " ".join(flag.split()) in section
    assert faced("--version").strip() in shown


def test_the_example_builds_against_the_library_and_runs(prefix, tmp_path):
    shutil.copy(ROOT / "docs/examples/who.c", tmp_path)
    (command,) = re.findall("^cc .*", (ROOT / "docs/guides/library.md").read_text(), re.MULTILINE)
    environment = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    run("sh", "-c", f"{command} -Wall -Wextra -Werror", cwd=tmp_path, env=environment)
    job.need_models()
    job.photos.people()  # skips without LFW, which has the third person
    job.write_images(tmp_path, "photo")
    portraits = ["people/person-00/0", "people/person-01/0"]
    who = functools.partial(run, "./who", prefix / "share/faced/models", cwd=tmp_path)
    assert who("visitors/person-01", *portraits) == "people/person-01/0\n"
    assert who("visitors/person-02", *portraits) == "unknown\n"


def test_the_library_exports_its_header_and_nothing_else(prefix):
    (header,) = files_in(prefix / "include")
    declared = re.findall(r"^\w.*\b(faced_\w+)\(", header.read_text(), re.MULTILINE)
    exported = run("nm", "--dynamic", "--defined-only", "-j", prefix / "lib/libfaced.so").split()
    assert declared and sorted(exported) == sorted(declared)
    run("c++", "-fsyntax-only", "-Wall", "-Werror", "-x", "c++", "-include", header, "/dev/null")


def test_the_models_can_be_got_without_the_checkout(prefix, tmp_path):
    job.need_models()
    makers, models = tmp_path / "makers", tmp_path / "models"
    copy_makers_files(makers)
    run(prefix / "bin/faced-models", "--from", makers, "--to", models)
    for name in "yunet_n_dynamic.onnx", "sface.onnx", "sface.ini", "minifasnet.onnx":
        assert (models / name).read_bytes() == (MODELS / name).read_bytes()

    (makers / MAKERS_FILES[0]).write_text("something else")
    command = [prefix / "bin/faced-models", "--from", makers, "--to", tmp_path / "refused"]
    refusal = subprocess.run(command, capture_output=True, text=True, check=False)
    assert refusal.returncode == 1 and "SHA-256" in refusal.stderr
    assert files_in(tmp_path / "refused") == []


def test_the_unit_is_valid_and_confined(prefix):
    unit = prefix / "lib/systemd/system/faced.service"
    # A misspelt setting is only a warning.
    assert "faced" not in run("sh", "-c", 'systemd-analyze verify --man=no "$0" 2>&1', unit)
    # Exposure, from 0 to 100. An unconfined service has 96.
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


def test_without_onnx_runtime_a_network_that_needs_it_is_told_the_switch(prefix, tmp_path):
    assert not (prefix / "lib/faced").exists()
    reply = job.try_a_network_that_needs_the_runtime(prefix / "bin/faced", tmp_path)
    if ctypes.util.find_library("onnxruntime"):
        pytest.skip("the system has an ONNX Runtime of its own")
    assert reply.refusal == (422, "photos_unavailable") and "ONNX_RUNTIME=1" in reply.message
    assert "make models" not in reply.message


def test_onnx_runtime_is_installed_when_asked_for(tmp_path):
    job.need_runtime()
    checkout, prefix = built_clone(tmp_path), tmp_path / "prefix"
    run("make", "install", f"PREFIX={prefix}", "OFFLINE=1", "ONNX_RUNTIME=1", cwd=checkout)
    shutil.rmtree(checkout)
    reply = job.try_a_network_that_needs_the_runtime(prefix / "bin/faced", tmp_path)
    reply.expect(201)


def test_the_users_own_files_survive_installing_and_uninstalling(tmp_path):
    checkout, prefix = built_clone(tmp_path), tmp_path / "prefix"
    own = [prefix / "etc/faced/faced.ini", prefix / "share/faced/models/mine.ini"]
    for path in own:
        path.parent.mkdir(parents=True)
        path.write_text("# mine")
    for target in "install", "uninstall":
        run("make", target, f"PREFIX={prefix}", "OFFLINE=1", cwd=checkout)
    assert {path: path.read_bytes() for path in files_in(prefix)} == dict.fromkeys(own, b"# mine")
