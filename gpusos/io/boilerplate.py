"""What databases and publishers add to abstracts. Left in, it makes unrelated papers alike."""

import html
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import to_arrow, unpack
from gpusos.io.strings import string_array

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
_TAIL_BYTES = 600  # within which a closing notice starts

# A notice holds only names, numbers, addresses and the words of these lists. With any other word it may be prose.
_SMALL = r"and|authors?|behalf|by|c|exclusive|for|licen[cs]ee?|of|on|part|s|the|to|under|all rights reserved"
_LEGAL = """a abstract access adaptation affiliates al all an any applies are article as author's authorized
    available be cited co commercial company contact copyright copyrights creative credited de del der des di
    distributed distribution division do domain du e-mail email employees employer employers et expressly für
    government granted has here imprint in is its journal la le licensed licensor licensors mail may medium non
    noncommercial not open or original otherwise outside owner owners permission permissions permits permitted please
    properly protected protection provided public published publisher publishers re-use reprints reproduction
    reserved respective reuse rights see society source stated subject terms text their this trading und unless
    unrestricted use van was which with work y"""
_NAME = rf"(?:[ ,.&()/-]|[A-Z0-9][A-Za-z0-9]*\b|(?:{_SMALL})\b)"
_OPENING = rf"^\s*(?:{_SIGN}{_NAME}*)*{_SIGN}{_NAME}*?(?:\.\s+|\s*\n\s*|\s*$)"
_GAP = r"[ -/:-@\[\]_©®–—’\xa0]"
_CAPITALISED = r"[a-z]?[A-Z0-9À-ÞΑ-ΩЀ-Я][A-Za-z0-9À-ԯ]*"
_WORD = rf"(?:{_CAPITALISED}|{_SMALL}|{'|'.join(_LEGAL.split())}|(?:https?:|www\.|[\w.]+@)\S+)"
_CLOSING = rf"(?:([.!?\n][\"'”’)\]]*)\s*{_SIGN}|\s©\s*{_YEAR}){_WORD}?(?:{_GAP}+{_WORD})*{_GAP}*\s*$"

# Only the tags of JATS, MathML and HTML, so that "p<0.05 and n>3" and "<LOD>" stay.
_WITHIN_WORDS = "i|b|u|em|strong|italic|bold|underline|sub|sup|inf|sc|scp|span"
_BETWEEN_WORDS = r"p|br|div|h[1-6]|sec|title|abstract|abstracttext|list|list-item|ul|ol|li|a|ext-link|xref|\w+:[\w-]+"
_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'))*\s*/?>"""
_TAG = re.compile(rf"(?i)</?(?:((?:jats:)?(?:{_WITHIN_WORDS}))|{_BETWEEN_WORDS}){_ATTRIBUTES}")
_HEADING = re.compile(r"(?i)<((?:\w+:)?title|h\d)>\s*(?:abstract|summary)\W?\s*</\1>")
_ENTITY = re.compile(r"&(?:amp;)*(#?\w+;)")


def without_boilerplate(texts: pa.Array) -> tuple[pa.Array, int]:
    """Empty the placeholders and cut copyright notices. Also return the number of texts changed."""
    # Finding a text's last characters takes a pass over all of it, and finding its last bytes does not.
    tails = pc.binary_slice(texts.cast(pa.large_binary()), -_TAIL_BYTES, 2**62)
    opens = pc.match_substring_regex(texts, rf"^(?:\s*{_SIGN}|{PLACEHOLDER})")
    suspect = pc.or_(pc.match_substring_regex(tails, _SIGN), opens)
    if not suspect.true_count:
        return texts, 0
    after = before = texts.filter(suspect)
    if opens.true_count:
        after = pc.replace_substring_regex(pc.replace_substring_regex(before, PLACEHOLDER, ""), _OPENING, "")
    after = pc.replace_substring_regex(after, _CLOSING, r"\1")
    return pc.replace_with_mask(texts, suspect, after), pc.not_equal(before, after).true_count


def without_markup(texts: pa.Array) -> pa.Array:
    """The words of titles or abstracts, without tags such as <jats:p> and with the signs that &amp; stands for."""
    utf8, offsets = unpack(texts)
    signs = np.concatenate([np.flatnonzero(utf8[:-1] == sign) for sign in b"<&"])
    after = utf8[signs + 1]
    suspect = np.zeros(len(texts), np.int8)
    suspect[offsets.searchsorted(signs[(after >= ord("A")) | (after == ord("#"))], "right") - 1] = 1
    if not suspect.any():
        return texts
    mask = to_arrow(suspect).cast(pa.bool_())
    return pc.replace_with_mask(texts, mask, string_array(map(_words, texts.filter(mask).to_pylist())))


def _words(text: str) -> str:
    text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text)
    words, tags = _TAG.subn(lambda tag: "" if tag[1] else " ", _HEADING.sub(" ", text))
    return re.sub("  +", " ", words).strip() if tags else text
