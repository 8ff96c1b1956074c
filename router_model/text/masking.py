"""Phone numbers, e-mail addresses and ID numbers, replaced by a word for their kind."""

import re

from router_model.text.normalisation import UNSPACED

# One character for one, so that a match's place holds in the text as it was written.
_PLAIN = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # full-width forms
    | dict.fromkeys([9, 0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], ord(" "))
    | dict.fromkeys([*range(0x2010, 0x2016), 0x2043, 0x2212, 0xFE58, 0xFE63, 0x30FC], ord("-"))
    # What cannot be seen may stand inside a number or an address, as a dash may.
    | dict.fromkeys([0xAD, *range(0x200B, 0x2010), 0x2060, 0xFEFF], ord("-"))
    | str.maketrans("·・﹒﹫’", "...@'")
)
_LETTER = rf"(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0dff-])"  # with its marks
_IN_NAME = rf"(?:{_LETTER}|[.%+])"
_NAME = rf"(?<!{_IN_NAME}){_IN_NAME}++(?:'{_IN_NAME}++)?"
# Where words have no spaces, nothing shows where an address ends, so a few characters go with it.
_EMAIL = (
    rf"(?:{_NAME}|[{UNSPACED}]{{1,6}}+)@(?:{_LETTER}|[{UNSPACED}]){{1,63}}+"
    rf"(?:[.。](?=[a-z]){_LETTER}++|\.{_LETTER}++|\.[{UNSPACED}]{{2,3}})(?:\.{_LETTER}++)*+"
)
# A repeat is bounded, or starts only where its run does, so the time is linear in the text.
_PRIVATE = re.compile(
    rf"(?P<email>{_EMAIL})"
    r"|(?P<date>(?:19|20)\d\d[-./]\d\d?[-./]\d\d?(?!\d)|\d\d?[-./]\d\d?[-./](?:19|20)\d\d(?!\d))"
    r"|(?P<id>(?<![A-Za-z0-9])(?:[A-Z]{1,2}\d{7,8}|\d{3}-\d\d-\d{4})(?!\d))"
    r"|(?P<number>\+?\(?\d(?:[ ./()-]{0,3}\d){6,40}(?:[Xx](?![A-Za-z]))?)"
)
_LOCAL_PHONE = re.compile(r"\d{3,4}[ -]\d{4}|\d{8}")
_YEARS_OR_AMOUNT = re.compile(r"(?:19|20)\d\d(?:[ -]?[01]\d[0-3]\d|[ -](?:19|20)\d\d)|\d+\.\d\d?")
_MIN_PHONE_DIGITS = 9
_MAX_PHONE_DIGITS = 14


def mask(text: str) -> str:
    """Replace private numbers and addresses. A long order number looks the same, and goes too."""
    pieces, end = [], 0
    for match in _PRIVATE.finditer(text.translate(_PLAIN)):
        if kind := _kind(match):
            pieces += [text[end : match.start()], f"<{kind}>"]
            end = match.end()
    return "".join([*pieces, text[end:]])


def _kind(match: re.Match[str]) -> str | None:
    if match.lastgroup != "number":
        return None if match.lastgroup == "date" else match.lastgroup
    digits = sum(map(str.isdigit, found := match[0]))
    too_short = digits < _MIN_PHONE_DIGITS and not _LOCAL_PHONE.fullmatch(found)
    if too_short or _YEARS_OR_AMOUNT.fullmatch(found):
        return None
    return "id" if digits > _MAX_PHONE_DIGITS else "phone"
