"""Links between the pages, and mentions of a page anywhere in the tree, lead somewhere."""

import re
import subprocess

from pages import FENCE, ROOT


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"{page.name}: {link}"


def test_the_check_finds_a_missing_page_and_a_missing_heading(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# kNN with `--recall`\n[a](#knn-with---recall) [b](b.md) [c](a.md#knn)\n")
    assert list(broken_links(page)) == ["a.md: b.md", "a.md: a.md#knn"]


def test_relative_links_and_anchors_resolve():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    assert [link for page in pages for link in broken_links(page)] == []


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [*ROOT.glob("docs/*.md"), *ROOT.glob("man/*")]
    assert [page.name for page in pages if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_pages_that_the_sources_mention_exist():
    pattern = r"\b(docs/[a-z-]+\.md|man/cudaverse[a-z-]*\.[1-9])"
    found = subprocess.check_output(["git", "grep", "-EIo", pattern], cwd=ROOT, text=True)
    assert [line for line in found.split() if not (ROOT / line.split(":")[-1]).exists()] == []
