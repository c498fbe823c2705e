"""What depends on the language: stop words, stems, and telling which language a collection is in."""

from collections.abc import Collection
from functools import cache
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import flags, pack, to_arrow
from gpusos.base.errors import InputError, InputTypeError, Message, Parameter, first_few
from gpusos.vectorizers.stop_words import ENGLISH
from gpusos.vectorizers.tokens import list_tokens, tokenize

# Each language and its ISO 639-1 code. The more widely written come first, and win a tie.
_TABLE = """
    english:en spanish:es german:de french:fr portuguese:pt russian:ru italian:it dutch:nl polish:pl turkish:tr
    arabic:ar persian:fa indonesian:id czech:cs swedish:sv danish:da norwegian:no finnish:fi hungarian:hu romanian:ro
    greek:el hindi:hi ukrainian:uk chinese:zh japanese:ja korean:ko vietnamese:vi hebrew:he bulgarian:bg
    croatian:hr serbian:sr slovak:sk slovenian:sl lithuanian:lt latvian:lv estonian:et catalan:ca basque:eu galician:gl
    irish:ga armenian:hy bengali:bn urdu:ur marathi:mr gujarati:gu tamil:ta nepali:ne malay:ms tagalog:tl swahili:sw
    afrikaans:af sesotho:st yiddish:yi esperanto:eo latin:la
"""
CODES = dict(entry.split(":") for entry in _TABLE.split())
NAMES = {code: name for name, code in CODES.items()} | {name: name for name in CODES}
_CYRILLIC = str.maketrans("abcčćdđefghijklmnoprsštuvzž", "абцчћдђефгхијклмнопрсштувзж")
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS, _COMMONEST = 200, 400, 20


def language_named(given: object, parameter: str = "language", others: str = "") -> str:
    """The English name of a language that is given by that name or by its code."""
    if not isinstance(given, str) or given.lower() not in NAMES:
        known = ", ".join(sorted(CODES))
        raise InputError(
            Parameter(parameter), f" must be {others}the name or the code of one of {known}; got {given!r}"
        )
    return NAMES[given.lower()]


def stop_terms_of(stop_words: str | Collection[str] | None) -> pa.LargeStringArray:
    """The tokens of a list of words, or the function words of a language."""
    if isinstance(stop_words, str):
        return _function_words(language_named(stop_words, "stop_words", "a list of words, None, or "))
    if stop_words is None:
        stop_words = []
    elif not isinstance(stop_words, Collection) or not all(isinstance(word, str) for word in stop_words):
        raise InputTypeError(Parameter("stop_words"), " must be a language, a list of words or None")
    return tokenize(list(stop_words))[0]


@cache
def _function_words(language: str) -> pa.LargeStringArray:
    """An entry of several tokens is a phrase, whose words may be the subject elsewhere."""
    tokens, offsets = tokenize(sorted(_listed(language)))
    return tokens.take(to_arrow(offsets[:-1][np.diff(offsets) == 1]))


@cache
def _listed(language: str) -> Collection[str]:
    """Each library lists some nouns too, such as "Mensch" and "chose", so a word must be in both where both can say."""
    if language == "english":
        return ENGLISH
    if language == "serbian":  # its function words are those of Croatian, in two scripts
        latin = _listed("croatian")
        return {*latin, *(word.replace("lj", "љ").replace("nj", "њ").translate(_CYRILLIC) for word in latin)}
    import stop_words
    import stopwordsiso

    words = stopwordsiso.stopwords(CODES[language])
    if language == "greek":  # this list lacks the accents, and the other is of Ancient Greek
        words |= {normalize("NFC", f"{word[:at]}\u0301{word[at:]}") for word in words for at in range(1, len(word) + 1)}
    elif language in stop_words.AVAILABLE_LANGUAGES and language != "hebrew":  # that file is malformed
        words &= set(stop_words.get_stop_words(language))
    return words


def with_own_cases(texts: pa.ChunkedArray, language: str) -> pa.ChunkedArray:
    """Ready for Unicode's case folding, which takes I to i. In Turkish, those are two letters."""
    if language == "turkish":
        texts = pc.replace_substring_regex(texts, "İ|I\u0307", "i")
        texts = pc.replace_substring(texts, "I", "\N{LATIN SMALL LETTER DOTLESS I}")
    return texts


def stems_of(words: pa.LargeStringArray, language: str) -> pa.LargeStringArray:
    import Stemmer

    if language not in Stemmer.algorithms():
        known = ", ".join(sorted(set(CODES) & set(Stemmer.algorithms())))
        raise InputError(Parameter("stem", True), f" has no rules for {language}, only for {known}")
    return pack(Stemmer.Stemmer(language, 0).stemWords(words.to_pylist()))  # the words are distinct, so no cache


def language_note(texts: pa.ChunkedArray, language: str) -> Message | None:
    """Says so if the commonest words of the texts are the function words of another language."""
    count = min(len(texts), _SAMPLED_TEXTS)
    sample = texts.take(to_arrow(np.arange(count) * len(texts) // count))
    tokens = list_tokens(pc.utf8_slice_codeunits(sample, 0, _SAMPLED_CHARACTERS))
    holders = np.repeat(np.arange(count), np.diff(tokens.offsets))
    df = np.bincount(np.unique(tokens.places.astype(np.int64) * count + holders) // count)
    best = np.argsort(-df, kind="stable")[: min(_COMMONEST, np.count_nonzero(df > 1))]
    commonest = tokens.terms.take(to_arrow(best))

    def among(name: str) -> np.ndarray:
        return flags(pc.is_in(commonest, _function_words(name)))

    if len(best) < 3 or (own := among(language)).mean() > 2 / 3:  # spares most collections the other lists
        return None
    words = commonest.to_pylist()
    weights = dict(zip(words, df[best].tolist(), strict=True))
    other = max(CODES, key=lambda name: sum(weights[word] for word in weights.keys() & _listed(name)))
    missed = among(other) & ~own
    if missed.sum() < max(3, len(best) / 3):
        return None
    examples = first_few([words[place] for place in np.flatnonzero(missed)])
    found = f"the commonest words ({examples}) are {other.title()} function words; "
    return Message(found, Parameter("language", other), " leaves them out")
