"""Two public-domain portraits, which `make test-portraits` takes from Debian's packages.

- Eileen Collins, by NASA: astronaut.png in scikit-image's sample data.
- Grace Hopper, by James S. Davis for the US Navy: grace_hopper.jpg in Matplotlib's.

There is one photo of each. A turned, scaled or re-encoded copy tests the way that a picture takes
through faced. It says nothing of how well a person is recognised in another photo.
"""

import pytest
from PIL import Image

from harness.daemon import ROOT

FOLDER = ROOT / "build/test-portraits"
# LFW's photos are squares of this side.
SIDE = 250
# Each person's file, and the square in it that frames the face as LFW would.
SOURCES = {
    "Eileen Collins": ("astronaut.png", (101, -7, 351, 243)),
    "Grace Hopper": ("grace_hopper.jpg", (18, -34, 518, 466)),
}


def have_portraits():
    return all((FOLDER / file).exists() for file, _ in SOURCES.values())


def original(name):
    """The path of the whole photo. Skips the test without it."""
    if not have_portraits():
        pytest.skip("run `make test-portraits`")
    return FOLDER / SOURCES[name][0]


def framed(name):
    picture = Image.open(original(name)).convert("RGB")
    return picture.crop(SOURCES[name][1]).resize((SIDE, SIDE), Image.LANCZOS)
