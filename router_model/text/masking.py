"""Phone numbers, e-mail addresses and ID numbers, replaced by a word for their kind."""

import re

_LATIN = "A-Za-z0-9Ａ-Ｚａ-ｚ０-９"
# Every repeat is bounded, so the time is linear in the text.
_PRIVATE = re.compile(
    rf"(?P<email>(?<![{_LATIN}._%+-])[{_LATIN}._%+-]{{1,64}}[@＠][{_LATIN}-]{{1,63}}"
    rf"(?:[.．][{_LATIN}-]{{1,63}}){{1,8}})"
    r"|(?P<date>(?:19|20)\d\d[-./]\d\d?[-./]\d\d?(?!\d)|\d\d?[-./]\d\d?[-./](?:19|20)\d\d(?!\d))"
    rf"|(?P<id>(?<![{_LATIN}])(?:[A-Z]{{1,2}}\d{{7,8}}|\d{{3}}-\d\d-\d{{4}})(?!\d))"
    r"|(?P<number>[+＋]?[(（]?\d(?:[ .\-－()（）]{0,2}\d){6,40}(?:[XxＸ](?![A-Za-z]))?)"
)
_LOCAL_PHONE = re.compile(r"\d{3,4}[ \-－]\d{4}|\d{8}")
_YEARS_OR_AMOUNT = re.compile(r"(?:19|20)\d\d(?:[ -]?[01]\d[0-3]\d|[ -](?:19|20)\d\d)|\d+\.\d\d?")
_MIN_PHONE_DIGITS = 9
_MAX_PHONE_DIGITS = 14


def mask(text: str) -> str:
    """Replace private numbers and addresses. A long order number looks the same, and goes too."""
    return _PRIVATE.sub(_replacement, text)


def _replacement(match: re.Match[str]) -> str:
    found = match[0]
    if match.lastgroup != "number":
        return found if match.lastgroup == "date" else f"<{match.lastgroup}>"
    digits = sum(map(str.isdigit, found))
    too_short = digits < _MIN_PHONE_DIGITS and not _LOCAL_PHONE.fullmatch(found)
    if too_short or _YEARS_OR_AMOUNT.fullmatch(found):
        return found
    return "<id>" if digits > _MAX_PHONE_DIGITS else "<phone>"
