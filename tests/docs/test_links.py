"""Each relative link leads to a file, and each anchor to a heading."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.docs.pages import ALL_PAGES, ROOT, name_of


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links_on(page):
    """Return the file and the anchor of each relative link and image."""
    links = []
    for token in tokens_of(page):
        for child in token.children or []:
            address = child.attrGet("href") or child.attrGet("src")
            if address and not (url := urlsplit(address)).scheme:
                path = page.parent / unquote(url.path) if url.path else page
                links.append((path.resolve(), unquote(url.fragment)))
    return links


def anchors_of(page):
    """Return the anchors that GitHub gives to a page's headings."""
    tokens = tokens_of(page)
    uses = Counter()
    anchors = set()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children)
            anchor = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            anchors.add(f"{anchor}-{uses[anchor]}" if uses[anchor] else anchor)
            uses[anchor] += 1
    return anchors


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_links_resolve(page):
    broken = []
    for path, anchor in links_on(page):
        if not path.exists():
            broken.append(str(path))
        elif anchor and path.suffix == ".md" and anchor not in anchors_of(path):
            broken.append(f"{path}#{anchor}")
    assert not broken, "\n".join(broken)


def test_the_index_links_to_every_page():
    linked = {path for path, _ in links_on(ROOT / "docs/README.md")}
    assert [name_of(page) for page in ROOT.glob("docs/*/*.md") if page not in linked] == []
