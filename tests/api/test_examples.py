"""Runs the manual's examples as they are written."""

import re
import shutil
import subprocess
import sys

import pytest
from harness.daemon import BINARY, MODELS, ROOT, clean_environment
from harness.data import need


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def photos(tmp_path):
    """The files that the examples name, all of one person."""
    person = next(p for p in sorted(need("data/lfw").iterdir()) if len(list(p.iterdir())) > 3)
    if not list(MODELS.glob("*.onnx")):
        pytest.skip("the face models are not installed")
    first, second, *_ = sorted(person.iterdir())
    (tmp_path / "people/alice").mkdir(parents=True)
    shutil.copy(first, tmp_path / "people/alice")
    shutil.copy(first, tmp_path / "alice.jpg")
    shutil.copy(second, tmp_path / "visitor.jpg")
    return tmp_path


def run(command, script, folder, **environment):
    return subprocess.run(
        command,
        input=script,
        cwd=folder,
        env=clean_environment() | environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


@pytest.mark.parametrize(
    "language, command, answer",
    [
        ("sh", ["sh", "-e"], r'"identity":"alice","candidates"'),
        ("python", [sys.executable], r"^alice \{"),
        ("js", ["node", "--input-type=module"], r"^alice \{"),
    ],
)
def test_each_example_of_the_api_names_the_visitor(start, photos, language, command, answer):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    daemon = start()
    (script,) = examples("docs/api.md", language)
    output = run(command, script, photos, FACED_URL=daemon.url, FACED_KEY=daemon.key)
    assert re.search(answer, output)


def test_the_readme_leads_to_an_identified_face(start, photos):
    daemon = start(folder=photos)
    (photos / "build").mkdir()
    (photos / "build/faced").symlink_to(BINARY)
    (script,) = (script for script in examples("README.md", "sh") if "faced enroll" in script)
    output = run(
        ["sh", "-e"], script.replace("127.0.0.1:8080", daemon.url[7:]), photos, FACED_URL=daemon.url
    )
    assert re.search(r"visitor\.jpg +alice", output)
    assert '"identity":"alice","candidates"' in output
