"""Where sentences end."""

import re

_CLOSER = r"""["')\]\u2019\u201d\u300d]"""
_STOPS = r"\u3002\uff01\uff1f\u0964"  # of Chinese, Japanese and Hindi
# One for each length, since a pattern can look behind by a fixed length only.
_ABBREVIATIONS = ("[A-Z]", "(?i:mr|ms|dr|st|vs|cf|eq|al)", r"\w\.\w|(?i:mrs|fig)", "(?i:prof|figs)", "(?i:approx)")
_NOT_ABBREVIATED = "".join(rf"(?<!(?<![\w'\u2019])(?:{words})\.)" for words in _ABBREVIATIONS)
# It opens with one set of characters, to which the search can skip, and then looks back at which it was.
_END = re.compile(
    rf"""[.!?{_STOPS}\n] (?:
        (?<=\.) (?:{_CLOSER}+ | (?=\s) {_NOT_ABBREVIATED}) (?=\s)
      | (?<=[!?]) {_CLOSER}* (?=\s+[^\sa-z])  # not in: "Why?" she asked.
      | (?<=[{_STOPS}]) [{_STOPS}]* {_CLOSER}*
      | (?<=\n) \s*\n
    )""",
    re.VERBOSE,
)


def split(text: str, title: str | None = None) -> list[str]:
    """The sentences of a text, with single spaces between their words. A title that opens the text is one of them."""
    if title and text.startswith(f"{title} "):
        text = f"{title}\n\n{text[len(title) :]}"
    ends = [found.end() for found in _END.finditer(text)]
    parts = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    # The space is the only printable white space, so most parts need not be taken apart.
    return [part if part.isprintable() and "  " not in part else " ".join(part.split()) for part in parts if part]
