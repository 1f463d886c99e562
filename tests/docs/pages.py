"""The pages that the tests read."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

ALL_PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
USER_PAGES = [
    ROOT / "README.md",
    ROOT / "docs/tutorial.md",
    *sorted(ROOT.glob("docs/guides/*.md")),
    *sorted(ROOT.glob("docs/reference/*.md")),
]


def name_of(page):
    """Return a page's path from the project's root."""
    return str(page.relative_to(ROOT))
