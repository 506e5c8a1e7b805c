"""Checks that every relative link in the project's Markdown files leads somewhere."""

import re

import pytest
from harness.daemon import ROOT

# Not the whole tree, since a clone also holds build/ and its owner's own files.
FOLDERS = "config", "core", "docker", "docs", "schema", "server", "tests"
PAGES = sorted([*ROOT.glob("*.md"), *(p for f in FOLDERS for p in (ROOT / f).rglob("*.md"))])


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """The anchors that GitHub gives to the headings. It numbers a repeated one from 1."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{n}" if n else name for name in names for n in range(names.count(name))}


def relative_links(page):
    """Each link as it is written, with the path and the anchor that it leads to."""
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    broken = [
        link
        for link, path, anchor in relative_links(page)
        if not path.exists() or (anchor and path.suffix == ".md" and anchor not in anchors(path))
    ]
    assert not broken


def test_the_contents_list_every_page_of_the_manual():
    contents = ROOT / "docs/README.md"
    listed = {path for _, path, _ in relative_links(contents)}
    assert set((ROOT / "docs").rglob("*.md")) - listed == {contents}
