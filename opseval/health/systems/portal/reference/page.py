"""A web page, read as a person reads it: by its headings, labels, links and tables."""

import re
from dataclasses import dataclass
from typing import Any

import httpx
import lxml.html


def _text(element: Any) -> str:
    return " ".join(element.text_content().split())


@dataclass(frozen=True)
class PageForm:
    """A form on a page."""

    method: str
    action: httpx.URL
    values: dict[str, str]  # what it would send as it stands, with every box ticked
    names: dict[str, str]  # of its fields, by label


@dataclass(frozen=True)
class Cell:
    """A value on a page, with the address of its link if it has one."""

    text: str
    link: str


class Page:
    """The HTML of one reply."""

    def __init__(self, response: httpx.Response) -> None:
        self.url = response.url
        self._root = lxml.html.document_fromstring(response.text.strip() or "<p></p>")

    @property
    def heading(self) -> str:
        return self.text_of("//h1")

    @property
    def alerts(self) -> str:
        return self.text_of("//*[@role='alert']")

    @property
    def facts(self) -> dict[str, str]:
        """The page's definition lists, by term."""
        return {_text(term): _text(term.getnext()) for term in self._root.xpath("//dt")}

    @property
    def rows(self) -> list[dict[str, str]]:
        """The rows of the page's table, each by column heading."""
        names = [_text(each) for each in self._root.xpath("//th")]
        return [dict(zip(names, map(_text, row), strict=False)) for row in self._root.xpath("//tr[td]")]

    def cells(self, xpath: str = "//main") -> list[dict[str, Cell]]:
        """Returns each row of the tables below a place, and then each definition list, by label."""
        found = []
        for table in self._root.xpath(f"{xpath}//table"):
            labels = list(map(_text, table.xpath(".//th")))
            found += [
                dict(zip(labels, map(self._cell, row), strict=True)) for row in table.xpath(".//tr[td]")
            ]
        for facts in self._root.xpath(f"{xpath}//dl"):
            found.append({_text(term): self._cell(term.getnext()) for term in facts.xpath(".//dt")})
        return found

    def _cell(self, element: Any) -> Cell:
        return Cell(_text(element), next(iter(element.xpath(".//a/@href")), ""))

    def text_of(self, xpath: str) -> str:
        return " ".join(map(_text, self._root.xpath(xpath)))

    def link(self, text: str, near: str = "") -> httpx.URL | None:
        """Returns the first link with this in its text, in a block that has `near` in its own."""
        links = self._root.xpath(
            "//a[contains(., $text)][not($near) or ancestor::div[1][contains(., $near)]]",
            text=text,
            near=near,
        )
        return self.url.join(links[0].get("href")) if links else None

    def form(self, button: str) -> PageForm | None:
        """Returns the form with a button whose text matches this pattern."""
        for form in self._root.xpath("//main//form"):
            if any(re.search(button, _text(each)) for each in form.xpath(".//button")):
                values = dict(form.form_values()) | dict.fromkeys(
                    form.xpath(".//*[@type='checkbox']/@name"), "on"
                )
                by_id = {each.get("id"): each.get("name") for each in form.inputs}
                names = {_text(label): by_id[label.get("for")] for label in form.xpath(".//label[@for]")}
                return PageForm(form.method, self.url.join(form.action or ""), values, names)
        return None
