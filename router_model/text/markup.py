"""A message in HTML, such as a mail or a ticket, read as the text that a browser would show."""

import html
import re

from lxml import etree

from router_model.text.normalisation import is_blank

MAX_TAGS = 5000  # A message with more is read as it is.
_MAX_ENTITIES = 100_000

_PARAGRAPHS = {"p", "blockquote", "table", "ul", "ol", "hr", *(f"h{level}" for level in "123456")}
_LINES = {"div", "tr", "li", "dl", "dt", "dd", "center", "title", "section", "article", "footer"}
_CELLS = {"td", "th"}
_CODE_MARKS = {"pre": "\n```\n", "code": "`"}
_OPENINGS = {"br": "\n", "li": "- "}
_INLINE = {
    *("html", "head", "body", "meta", "link", "tbody", "thead", "tfoot", "col", "colgroup", "img"),
    *("a", "b", "i", "u", "s", "em", "strong", "span", "font", "small", "sub", "sup", "wbr", "br"),
}
_NAMES = "|".join(sorted({*_PARAGRAPHS, *_LINES, *_CELLS, "style", *_CODE_MARKS, *_INLINE}))

# No repeat passes a "<", so the time is linear. Outlook writes tags such as <o:p>.
_TAG = re.compile(rf"<(?:/?(?:{_NAMES})|!doctype)(?:[\s/][^<>]*+)?>", re.I)
_OTHER_BRACKET = re.compile(rf"<(?!/?(?:{_NAMES})[\s/>]|/?[ovw]:|\?|!(?!\[CDATA))", re.I)
_SOURCE_CODE = re.compile(r"```|`<|<(?:script|template|form|input|button|canvas|svg)[\s>]", re.I)
_BREAK = re.compile(r"<(?<! <)br ?/?>|<br ?/?>(?! )", re.I)  # not one that is only mentioned
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]{1,30});")
_ENTITY_IN_WORD = re.compile(rf"&(?<=[\w;]&)#?\w{{1,31}};|{_ENTITY.pattern}\w")
_SPACES = re.compile(r"\s{2,}|[^\S ]")
_PADDING = re.compile(r" (?<!  ) *+(?=\n)| (?<=\n )(?! )")
_EMPTY_LINES = re.compile(r"\n{3,}")


def without_html(text: str) -> str:
    """Render the HTML in a text, if it carries the message and is not code that was pasted in.

    Other elements, such as a client's `<environment>`, stay as they were written.
    """
    if not (tags := list(_TAG.finditer(text)) if 0 < text.count("<") <= MAX_TAGS else []):
        return _unescaped(text)
    start, end = tags[0].start(), tags[-1].end()
    before, markup, after = text[:start], text[start:end], text[end:]
    if before.count("`") % 2 or _SOURCE_CODE.search(markup):
        return text
    page = _Page()
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    etree.fromstring(f"<body>{_OTHER_BRACKET.sub('&lt;', markup)}".encode(), parser)
    outside = sum(map(_length_outside_elements, (before, "".join(page.outside), after)))
    starts_line = before.rstrip(" \t")[-1:] in "\n>:："
    is_all_markup = not before.strip() and not after.strip() and markup.lower().endswith("</html>")
    carries_message = is_all_markup or (starts_line and page.inside >= outside)
    if not (carries_message or (page.breaks_lines and _BREAK.search(text))):
        return text
    shown = _unescaped(before) + _PADDING.sub("", "".join(page.pieces)) + _unescaped(after)
    if is_blank(shown) and not is_all_markup:
        return text  # a bare tag, a comment or a style sheet is itself the message
    return _EMPTY_LINES.sub("\n\n", shown).strip()


def _unescaped(text: str) -> str:
    """Some systems escape plain text too. An entity that stands alone may be the subject."""
    if not 0 < text.count("&") <= _MAX_ENTITIES or "`" in text or not _ENTITY_IN_WORD.search(text):
        return text
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _length_outside_elements(text: str) -> int:
    if "<" in text and ">" in text:
        text = text[: text.index("<")] + text[text.rindex(">") + 1 :]
    return len(text.strip())


class _Page:
    """The parser's target. It gathers text, and builds no tree."""

    def __init__(self) -> None:
        self.pieces = [""]
        self.inside = 0  # characters in HTML's elements
        self.outside: list[str] = []
        self.breaks_lines = False  # plain text has <br> for its line breaks
        self._depth = self._hidden = self._code = 0  # the open elements of each kind

    def start(self, tag: str, attributes: object) -> None:
        self.breaks_lines |= tag == "br" and not self._depth
        self._edge(tag, 1)
        if tag in _OPENINGS:
            self.pieces.append(_OPENINGS[tag])

    def end(self, tag: str) -> None:
        self._edge(tag, -1)

    def _edge(self, tag: str, step: int) -> None:
        self._depth += step * (tag not in ("html", "body"))
        self._hidden += step * (tag == "style")
        if tag in _CODE_MARKS:
            if self._code == (step < 0):  # the outermost
                self.pieces.append(_CODE_MARKS[tag])
            self._code += step
        elif tag in _PARAGRAPHS:
            self.pieces.append("\n\n")
        elif tag in _LINES and not self.pieces[-1].endswith("\n"):
            self.pieces.append("\n")
        elif tag in _CELLS and step < 0:
            self.pieces.append(" ")

    def data(self, text: str) -> None:
        if self._hidden or (text.isspace() and self.pieces[-1].endswith("\n")):
            return
        if self._depth:
            self.inside += len(text.strip())
        else:
            self.outside.append(text)
        self.pieces.append(_SPACES.sub(" ", text) if self._depth and not self._code else text)

    def close(self) -> None:
        return None
