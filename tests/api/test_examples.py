"""Runs the manual's examples as they are written."""

import re
import shutil
import subprocess
import sys

import pytest
from harness.daemon import BINARY, ROOT, clean_environment
from harness.photos import albums_or_portraits

# How the command and the API name the visitor.
ROW = r"visitor\.jpg +alice"
NAMED = '"identity":"alice","display_name"'


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def example(page, words):
    """The one shell example that holds these words."""
    (script,) = (script for script in examples(page, "sh") if words in script)
    return script


@pytest.fixture
def photos(client, tmp_path):
    """The files that the examples name, all of one person."""
    first, second = albums_or_portraits(client, 1, 2)[0]
    (tmp_path / "people/alice").mkdir(parents=True)
    (tmp_path / "people/alice/1.jpg").write_bytes(first)
    (tmp_path / "alice.jpg").write_bytes(first)
    (tmp_path / "visitor.jpg").write_bytes(second)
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
    "language, command", [("python", [sys.executable]), ("js", ["node", "--input-type=module"])]
)
def test_each_example_of_the_api_names_the_visitor(start, photos, language, command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    daemon = start()
    (script,) = examples("docs/guides/identify.md", language)
    output = run(command, script, photos, FACED_URL=daemon.url, FACED_KEY=daemon.key)
    assert re.search(r"^alice \{", output)


@pytest.fixture
def in_clone(start, photos):
    """Runs a script as in a clone where `make run` is serving."""
    daemon = start(folder=photos)
    (photos / "build").mkdir()
    (photos / "build/faced").symlink_to(BINARY)
    return lambda script: run(
        ["sh", "-e"], script.replace("http://127.0.0.1:8080", daemon.url), photos
    )


def test_the_readme_leads_to_an_identified_face(in_clone):
    output = in_clone(example("README.md", "faced enroll"))
    assert re.search(ROW, output)
    assert NAMED in output


def test_getting_started_names_the_visitor_in_both_ways(in_clone, photos):
    shutil.rmtree(photos / "people")
    serve, by_commands, by_curl = examples("docs/start.md", "sh")
    assert serve == "make run\n"
    assert re.search(ROW, in_clone(by_commands))
    assert NAMED in in_clone(by_curl)


def test_the_example_of_embeddings_names_its_probe(start, tmp_path):
    daemon = start()
    script = example("docs/guides/crops-and-embeddings.md", "matrix")
    assert NAMED in run(["sh", "-e"], script, tmp_path, FACED_URL=daemon.url, FACED_KEY=daemon.key)
