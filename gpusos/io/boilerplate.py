"""What databases and publishers add to abstracts. Left in, it makes unrelated papers alike."""

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.io.strings import EMPTY

PLACEHOLDER = (
    r"(?i)^\s*[\[(]?(no abstract( is)?( available| provided)?|abstract (not |un)available|n/a)\.?[\])]?\.?\s*$"
)

# The word "copyright" or a bare "(c)" may be prose, so they count only beside a year, a sign or a publisher.
_YEAR = r"(?:19|20)\d\d\b"
_NOTICE_OPENING = "|".join(
    [
        rf"(?:Crown )?Copyright:? ?(?:©|\([cC]\)|{_YEAR})",
        rf"\([cC]\) ?(?:{_YEAR}|The Authors?\b|Elsevier|Springer)",
        r"©",
        r"\(Psyc(?:INFO|Info) Database Record",
        r"Published by (?:Elsevier|Oxford University Press|Wiley|Springer)",
        r"This article is protected by copyright",
        r"All [rR]ights [rR]eserved",
    ]
)
# A notice opens a sentence (its sign may stand anywhere) and runs to the end of the text, on one line.
_CLOSING = rf"(?:([.!?\n][\"'”’)\]]*)\s*(?:{_NOTICE_OPENING})|\s©\s*{_YEAR})[^\n]*"
# A text may be nothing but a short notice. After a longer opening comes the abstract itself.
_NOTICE = rf"(?:^\s*(?:{_NOTICE_OPENING})[^\n]{{0,80}}|{_CLOSING})\s*$"
_LONGEST_NOTICE = 400  # characters


def without_boilerplate(texts: pa.Array) -> tuple[pa.Array, int]:
    """Empty the placeholders and cut closing copyright notices. Also return the number of texts changed."""
    tails = pc.utf8_slice_codeunits(texts, -_LONGEST_NOTICE)
    affected = pc.or_(pc.match_substring_regex(tails, _NOTICE), pc.match_substring_regex(texts, PLACEHOLDER))
    if not affected.true_count:
        return texts, 0
    heads = pc.utf8_slice_codeunits(texts.filter(affected), 0, -_LONGEST_NOTICE)
    tails = pc.replace_substring_regex(tails.filter(affected), _NOTICE, r"\1", max_replacements=1)
    tails = pc.replace_substring_regex(tails, PLACEHOLDER, "")
    cleaned = pc.binary_join_element_wise(heads, tails, EMPTY.cast(texts.type))
    return pc.replace_with_mask(texts, affected, cleaned), affected.true_count
