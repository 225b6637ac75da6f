"""A document's title and first words, for the list of pages and the approval."""

from html.parser import HTMLParser

EXCERPT_CHARACTERS = 160
_CHUNK_CHARACTERS = 1024
_MAX_CHARACTERS = 2**20


class Summary(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self._inside = ""
        self._texts = {"title": "", "h1": "", "": ""}  # by enclosing element
        for start in range(0, min(len(html), _MAX_CHARACTERS), _CHUNK_CHARACTERS):
            self.feed(html[start : start + _CHUNK_CHARACTERS])
            if len(self._texts[""]) > EXCERPT_CHARACTERS and not self._inside:
                break
        self.close()
        self.title = " ".join((self._texts["title"] or self._texts["h1"]).split())
        self.excerpt = " ".join(self._texts[""].split())[:EXCERPT_CHARACTERS]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("title", "h1", "script", "style", "nav", "svg") and not self._inside:
            self._inside = f"another {tag}" if self._texts.get(tag) else tag

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside.removeprefix("another "):
            self._inside = ""

    def handle_data(self, data: str) -> None:
        if self._inside in self._texts and (self._inside or data.strip()):
            self._texts[self._inside] += data if self._inside else f"{data} "
