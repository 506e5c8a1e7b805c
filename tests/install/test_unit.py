"""The daemon under the system-call filters of its systemd unit."""

import re
import sys
from pathlib import Path

import pytest
from harness.daemon import ROOT, Daemon
from harness.drawing import draw, gallery, person_name
from harness.image_files import LOSSLESS, LOSSY
from harness.photos import jpeg, need_photos
from harness.portraits import SOURCES, framed

pytestmark = pytest.mark.kernel


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    unit = ROOT / "config/install/faced.service"
    wrapper = [sys.executable, Path(__file__).with_name("as_the_unit.py"), unit]
    with Daemon(tmp_path_factory.mktemp("unit"), wrapper=wrapper) as running:
        yield running


def test_it_trains_and_its_workers_decode(daemon):
    crops = daemon.client.create("crops", input="crop", auto_train=False)
    crops.enrol_all(gallery(3, 2))
    for make in (LOSSLESS | LOSSY).values():
        assert crops.nearest(make(draw(1).convert("RGB")))["identity"] == person_name(1)
    (worker,) = daemon.workers()
    status = Path(f"/proc/{worker}/status").read_text()
    assert int(re.search(r"Seccomp_filters:\t(\d+)", status)[1]) >= 3
    crops.train()
    assert crops.nearest(jpeg(draw(1)))["identity"] == person_name(1)


def test_it_names_a_face_in_a_photo(daemon):
    need_photos(daemon.client)
    name = next(iter(SOURCES))
    door = daemon.client.create("door")
    door.enrol(name, jpeg(framed(name)))
    assert door.identify(jpeg(framed(name), quality=60))["identity"] == name
