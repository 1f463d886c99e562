"""Brings the pages of docs/reference up to date, and names each that changed."""

from tools.reference.pages import current_pages

try:
    pages = current_pages()
except ValueError as error:  # a note is missing
    raise SystemExit(str(error)) from None
for path, text in pages.items():
    if path.read_text("utf-8") != text:
        path.write_text(text, "utf-8")
        print(f"wrote {path}")
