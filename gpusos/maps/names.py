"""Names for clusters: their most telling words, each grown into a phrase if the cluster's texts mostly use it in one.

No grammar is needed, so this works in any language. In a script without spaces a term is a pair of characters, and
the same growing makes whole words of those.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from gpusos.base import checks
from gpusos.base.buffers import to_arrow
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.maps.atlas import UNCLUSTERED, members_of
from gpusos.maps.links import Terms, terms_of
from gpusos.similarity import Similarity, fitted
from gpusos.vectorizers.languages import CODES, stop_terms_of
from gpusos.vectorizers.tokens import tokenize

IN_A_NAME, IN_A_TABLE = 3, 10  # terms
_CANDIDATES = 15  # words that are looked up beyond those asked for, since phrases join some and overtake others
_TEXTS_READ, _CHARACTERS_READ = 100, 1500  # of a cluster, and of each text
_FEWEST_TEXTS = 3  # a phrase of fewer would be a quotation
_LEAST_SHARE = 0.3  # of a word's uses, that are within the phrase
_LEAST_SHARE_OF_ADDED = 0.25  # the same for a word that is added: "said" follows many names
_LEAST_SHARE_UNSPACED = 0.6  # a word's characters nearly always come together
_FOR_A_PHRASE = 1.25  # it says more than a word of the same merit: "interest rates", not "rate"
_MOST_WORDS, _MOST_STOP_WORDS, _MOST_COLUMNS = 3, 2, 16  # in a phrase; a Chinese character is two columns wide
_JOINERS = ("", " ", "-", "'", "’", "\u200c")
_COMMONEST, _FUNCTION_SHARE, _FEWEST_FUNCTION_WORDS = 50, 0.2, 2  # function words are more of any running text
_PARTICLES = re.compile("^[的了\u3041-\u309f]+|[的了\u3041-\u309f]+$")  # Chinese, and Japanese hiragana
_ENDING = re.compile(r"(?<=...)(?:s|ing|ed)$")
_STEM = 5  # two words that begin with this many letters alike count as one


def cluster_names(model: Similarity, labels: ArrayLike, *, terms: int = IN_A_NAME) -> list[str]:
    """Names groups of documents by their most telling words and phrases.

    Parameters
    ----------
    model : Similarity
        A fitted model.
    labels : array of int of shape (documents,)
        As `cluster` returns them.
    terms : int
        How many in a name.

    Returns
    -------
    list of str
        For each label from 0 to the highest, such as "economy, growth, interest rates"; "cluster 3" where no terms
        exist.

    Examples
    --------
    >>> model = gpusos.Similarity().fit(["red apple", "green apple", "blue sky", "grey sky"])
    >>> gpusos.cluster_names(model, [0, 0, 1, 1], terms=1)
    ['apple', 'sky']
    """
    behind, labels = fitted(model), np.asarray(labels)
    if labels.dtype.kind not in "iu":
        raise InputTypeError(Parameter("labels"), f" must be integers, as `cluster` returns them; got {labels.dtype}")
    if labels.shape != (len(behind),):
        raise InputError(
            Parameter("labels"), f" must be one for each of {len(behind):,} documents; got shape {labels.shape}"
        )
    if labels.min() < UNCLUSTERED or labels.max() >= len(behind):
        raise InputError(
            Parameter("labels"), f" must lie from -1 to {len(behind) - 1:,}; got {labels.min()} to {labels.max()}"
        )
    count = checks.whole_number("terms", terms, least=1)
    return names_of(cluster_terms(terms_of(behind), labels, max(count, IN_A_TABLE)), count)


def names_of(terms: list[list[str]], count: int = IN_A_NAME) -> list[str]:
    return [", ".join(own[:count]) or f"cluster {cluster}" for cluster, own in enumerate(terms)]


def cluster_terms(words: Terms, labels: np.ndarray, count: int = IN_A_TABLE) -> list[list[str]]:
    """Each cluster's words and phrases, the most telling first."""
    found, stop_words = [], frozenset(stop_terms_of(words.stop_words).to_pylist())
    for members, ranked in zip(members_of(labels), _ranked_words(words, labels, count + _CANDIDATES), strict=True):
        step = -(-len(members) // _TEXTS_READ) or 1
        texts = [] if words.texts is None else words.texts.take(to_arrow(members[::step].copy())).to_pylist()
        found.append(_distinct(_Sample(texts, stop_words).phrases(ranked))[:count])
    return found


def _ranked_words(words: Terms, labels: np.ndarray, count: int) -> Iterator[dict[str, float]]:
    """For each cluster, its best words with their merits. Numbers are no words."""
    members = np.flatnonzero(labels != UNCLUSTERED)
    sizes = np.bincount(labels[members].astype(np.intp))
    shares = 1 / sizes[labels[members]], (labels[members], members)
    weights = abs(words.weights)
    means = sp.csr_array(shares, shape=(len(sizes), len(labels))) @ weights
    overall = weights.sum(axis=0) / len(labels)
    for label in range(len(sizes)):
        row = slice(*means.indptr[label : label + 2])
        columns, inside = means.indices[row], means.data[row]
        # Weighty inside the cluster, and more so than elsewhere. The 1 keeps a lone cluster's terms in order.
        merits = inside * np.log(1 + inside / overall[columns])
        best: dict[str, float] = {}
        for at in np.lexsort((columns, -merits)):
            if any(map(str.isalpha, word := str(words.terms[columns[at]]))):
                best[word] = float(merits[at])
            if len(best) == count:
                break
        yield best


class _Phrase(NamedTuple):
    merit: float
    spelling: str
    words: list[str]  # folded, and without stop words; pairs of characters in a script without spaces


def _distinct(phrases: list[_Phrase]) -> list[str]:
    """By merit, but for those that repeat a word of an earlier one in any form."""
    chosen, used = [], set[str]()
    for phrase in sorted(phrases, key=lambda phrase: -phrase.merit * (_FOR_A_PHRASE if " " in phrase.spelling else 1)):
        if used.isdisjoint(stems := {_ENDING.sub("", word)[:_STEM] for word in phrase.words}):
            chosen.append(phrase.spelling)
            used |= stems
    return chosen


def _with_function_words(stop_words: frozenset[str], counts: Counter[str]) -> frozenset[str]:
    """A cluster need not be in the model's language. Its own is that whose function words cover most of it."""
    commonest = counts.most_common(_COMMONEST)

    def covered(words: frozenset[str]) -> int:
        return sum(count for word, count in commonest if word in words)

    enough = _FUNCTION_SHARE * counts.total()
    if covered(stop_words) >= enough:
        return stop_words
    best = max(map(_function_words, CODES), key=covered)
    is_plain = covered(best) >= enough / 2 and sum(word in best for word, _ in commonest) >= _FEWEST_FUNCTION_WORDS
    return stop_words | best if is_plain else stop_words


@cache
def _function_words(language: str) -> frozenset[str]:
    return frozenset(stop_terms_of(language).to_pylist())


class _Sample:
    """Some of a cluster's texts as one run of units: words, or single characters in a script without spaces.

    A phrase is given by the units at which its uses start, and by its length.
    """

    def __init__(self, texts: list[str | None], stop_words: frozenset[str]) -> None:
        # Copies count once. So do repeated lines: signatures, or a title that cites several works.
        openings = (unicodedata.normalize("NFKC", (text or "")[:_CHARACTERS_READ]) for text in texts)
        seen: dict[str, int] = {}
        for number, opening in enumerate(openings):
            for line in opening.splitlines():
                seen.setdefault(line, number)
        characters = "".join(set().union(*seen))
        letters = [each for each in {*characters, *characters.casefold()} if unicodedata.category(each)[0] in "LMN"]
        lone = [each for each in letters if len(each.casefold()) == 1]
        self.unspaced = {*compress(lone, np.diff(tokenize(lone)[1]))}  # only there is one character a token
        spaced, unspaced = (re.escape("".join(each)) for each in ({*letters} - self.unspaced, self.unspaced))
        self.pattern = re.compile(f"([a-z{spaced}]+|[\u4e00{unspaced}])")  # neither class may be empty

        self.units: list[str] = []
        self.gaps: list[str] = ["\n"]  # before each unit, and after the last
        self.text_of: list[int] = []
        for line, number in seen.items():
            if len(pieces := self.pattern.split(line)) > 1:
                self.units += pieces[1::2]
                self.gaps += [*pieces[2:-1:2], "\n"]
                self.text_of += [number] * (len(pieces) // 2)
        self.folded = list(map(str.casefold, self.units))
        self.counts = Counter(self.folded)
        self.stop_words = _with_function_words(stop_words, self.counts) - self.unspaced

    def phrases(self, merits: dict[str, float]) -> list[_Phrase]:
        """The best phrase for each of these words. It may be the word alone."""
        wanted = {word: self.pattern.findall(word) for word in merits if word not in self.stop_words}
        places: dict[str, list[int]] = {units[0]: [] for units in wanted.values() if units}
        for at in (at for at, unit in enumerate(self.folded) if unit in places):
            places[self.folded[at]].append(at)

        uses_of = {
            word: [at for at in places[units[0]] if self._reads(at, units)] if units else []
            for word, units in wanted.items()
        }
        found = [_Phrase(merits[word], word, [word]) for word, starts in uses_of.items() if not starts]
        for word in filter(uses_of.get, uses_of):
            uses, length = self._grown(uses_of[word], len(wanted[word]))
            spelling = self._spelling(uses, length)
            words = [each for each in tokenize([spelling])[0].to_pylist() if each not in self.stop_words]
            # It gains the merit of the best of its other words, as far as their uses are within it.
            others = (each for each in words if each != word and uses_of.get(each))
            merit = merits[word] + max((merits[each] * len(uses) / len(uses_of[each]) for each in others), default=0)
            bare = _PARTICLES.sub("", spelling)
            if bare:
                found.append(_Phrase(merit, bare if len(bare) > 1 else spelling, words))
        return found

    def _reads(self, start: int, units: list[str]) -> bool:
        stop = start + len(units)
        return self.folded[start:stop] == units and all(gap in _JOINERS for gap in self.gaps[start + 1 : stop])

    def _grown(self, starts: list[int], length: int) -> tuple[list[int], int]:
        is_unspaced = self.units[starts[0]] in self.unspaced
        fewest = len(starts) * (_LEAST_SHARE_UNSPACED if is_unspaced else _LEAST_SHARE)
        while True:
            longer = [
                (uses, size)
                for added, uses, size in self._extensions(starts, length)
                if len(uses) >= fewest
                and (is_unspaced or len(uses) >= _LEAST_SHARE_OF_ADDED * self.counts[added])
                and len({self.text_of[at] for at in uses}) >= _FEWEST_TEXTS
                and self._is_brief(self.folded[uses[0] : uses[0] + size])
            ]
            if not longer:
                return starts, length
            starts, length = max(longer, key=lambda phrase: len(phrase[0]))

    def _extensions(self, starts: list[int], length: int) -> Iterator[tuple[str, list[int], int]]:
        """A phrase with the next word on either side, and any stop words before that: that word, starts, length."""
        for step in (1, -1):
            uses: dict[tuple[str, ...], list[int]] = {}
            for start in starts:
                at = start + length - 1 if step > 0 else start
                for _ in range(_MOST_STOP_WORDS + 1):
                    if self.gaps[at + (step > 0)] not in _JOINERS:
                        break
                    unit = self.folded[at := at + step]
                    if not self._is_filler(unit) and not (step < 0 and unit.isdecimal()):  # as in "5,000 tonnes"
                        first, stop = min(at, start), max(at + 1, start + length)
                        uses.setdefault(tuple(self.folded[first:stop]), []).append(first)
                        break
            for units, firsts in uses.items():
                yield units[-1 if step > 0 else 0], firsts, len(units)

    def _is_filler(self, unit: str) -> bool:
        return unit in self.stop_words or (len(unit) == 1 and unit.isalpha() and unit not in self.unspaced)

    def _is_brief(self, units: list[str]) -> bool:
        words = [unit for unit in units if unit not in self.unspaced and not self._is_filler(unit)]
        columns = sum(1 + (unicodedata.east_asian_width(unit) == "W") for unit in units if unit in self.unspaced)
        is_short = sum(unit not in self.unspaced for unit in units) <= _MOST_WORDS + 1 and columns <= _MOST_COLUMNS
        return is_short and len(set(words)) == len(words) <= _MOST_WORDS

    def _spelling(self, starts: list[int], length: int) -> str:
        """The commonest. Capitals stay only if nearly all uses have them, and not because they open a sentence."""
        spellings: Counter[str] = Counter()
        for at in starts:
            first, others = self.units[at], range(at + 1, at + length)
            rest = "".join(self.gaps[each] + self.units[each] for each in others)
            opens = any(mark in self.gaps[at] for mark in "\n.!?:") and first.istitle() and rest == rest.lower()
            spellings[(first.lower() if opens else first) + rest] += 1 if opens else len(starts)
        return max(spellings, key=lambda spelling: spellings[spelling] * (4 if spelling.islower() else 1))
