"""What databases and publishers add to abstracts. Left in, it makes unrelated papers alike."""

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.io.strings import EMPTY

PLACEHOLDER = (
    r"(?i)^\s*[\[(]?(no abstract( is)?( available| provided)?|abstract (not |un)available|n/a)\.?[\])]?\.?\s*$"
)

# The word "copyright" or a bare "(c)" may be prose, so they count only beside a year, a sign or a publisher.
_YEAR = r"(?:19|20)\d\d\b"
_SIGNS = [
    rf"(?:Crown )?Copyright:? ?(?:©|\([cC]\)|{_YEAR})",
    rf"\([cC]\) ?(?:{_YEAR}|The Authors?\b|Elsevier|Springer)",
    r"©",
    r"\(Psyc(?:INFO|Info) Database Record",
    r"Published by (?:Elsevier|Oxford University Press|Wiley|Springer)",
    r"This article is protected by copyright",
    r"All [rR]ights [rR]eserved",
]
_SIGN = f"(?:{'|'.join(_SIGNS)})"

# A closing notice opens a sentence (a © with a year may stand anywhere) and runs to the end of the text, on one line.
_CLOSING = rf"(?:([.!?\n][\"'”’)\]]*)\s*{_SIGN}|\s©\s*{_YEAR})[^\n]*\s*$"
_LONGEST_CLOSING = 400  # characters
_TAIL_BYTES = 450  # that many characters of English, with a few signs and accents
_OTHER_SCRIPT = r"[^\x00-\x7f]{4}"  # in bytes; fewer of its characters fit in the tail

# The abstract follows an opening notice, which therefore holds only names, years and the small words between them.
_SMALL = r"and|authors?|behalf|by|c|exclusive|for|licen[cs]ee?|of|on|part|s|the|to|under|all rights reserved"
_NAME = rf"(?:[ ,.&()/-]|[A-Z0-9][A-Za-z0-9]*\b|(?:{_SMALL})\b)"
_OPENING = rf"^\s*(?:{_SIGN}{_NAME}*)*{_SIGN}{_NAME}*?(?:\.\s+|\s*\n\s*|\s*$)"


def without_boilerplate(texts: pa.Array) -> tuple[pa.Array, int]:
    """Empty the placeholders and cut copyright notices. Also return the number of texts changed."""
    # Finding a text's last characters takes a pass over all of it, and finding its last bytes does not.
    tails = pc.binary_slice(texts.cast(pa.large_binary()), -_TAIL_BYTES, 2**62)
    suspect = pc.or_(_matches(tails, f"{_SIGN}|{_OTHER_SCRIPT}"), _matches(texts, rf"^(?:\s*{_SIGN}|{PLACEHOLDER})"))
    if not suspect.true_count:
        return texts, 0
    before = texts.filter(suspect)
    after = _without_closing(_cut(_cut(before, PLACEHOLDER), _OPENING))
    return pc.replace_with_mask(texts, suspect, after), pc.not_equal(before, after).true_count


def _without_closing(texts: pa.Array) -> pa.Array:
    heads = pc.utf8_slice_codeunits(texts, 0, -_LONGEST_CLOSING)
    tails = _cut(pc.utf8_slice_codeunits(texts, -_LONGEST_CLOSING), _CLOSING, keeping=r"\1")
    # In "© Société de chimie. All rights reserved. We measured ...", what looks like a closing notice is the abstract.
    # So it is in a short "Copyright © 2019 Elsevier Ltd We measured ...".
    is_short_with_opening = pc.and_(pc.equal(heads, EMPTY), _matches(texts, rf"^\s*{_SIGN}"))
    may_be_abstract = pc.or_(_matches(texts, rf"^\s*{_SIGN}.{{0,200}}\. {_SIGN}"), is_short_with_opening)
    return pc.if_else(may_be_abstract, texts, pc.binary_join_element_wise(heads, tails, EMPTY))


def _matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern)


def _cut(texts: pa.Array, pattern: str, keeping: str = "") -> pa.Array:
    return pc.replace_substring_regex(texts, pattern, keeping, max_replacements=1)
