"""Finds the pairs of documents that are, or may be, copies: publications by their fields, others by their content.

Only first order is used. At second order, different papers on one subject score as high as copies do.
Identical documents are settled first and then stand as one, since their pairs grow with the square of their number.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from xxhash import xxh3_128_hexdigest

from gpusos.base.buffers import pack
from gpusos.bibliography.evidence import judge
from gpusos.bibliography.fields import field, has_field, titles_of
from gpusos.bibliography.records import Records, has_details
from gpusos.bibliography.strings import Words, caseless, codes, first_equal, plain, rewritten, row_ranks
from gpusos.collection import Collection
from gpusos.io.strings import EMPTY
from gpusos.similarity import Similarity

_NEAR_COPY = 0.9  # the cosine from which texts are doubtful, unless the user gives one
_NEAR_TITLE = 0.8  # the cosine from which titles are compared
_TITLES_AT_ONCE = 10_000  # the time grows with the square of this
_STAGED, _STAGES = 30_000, 4  # from this many documents, their pairs are found in stages
_ROUNDING = 1e-5  # of a cosine in single precision
_CLOSEST = 3  # near copies listed for one document
_CROWD = 20  # records; if more share a key it says little, and only neighbours in the order of publication are compared
_LARGEST_GROUP = 200  # differing records of one work; more are not checked against each other, and so not merged
_TITLE_END, _ABSTRACT_START = 12, 80  # characters that make a key

# A number with its sign and inner marks, a symbol, or a character of a script without spaces; or else punctuation.
_TOKEN = r"((?:^-)?\d+(?:[.,:/]\d+)*|[\pS#%\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])|[\pP\pC\pZ]"


class Pairs(NamedTuple):
    """Positions of documents, with the verdict on each pair: same, or else doubtful."""

    one: np.ndarray
    other: np.ndarray
    is_same: np.ndarray
    score: np.ndarray
    reason: np.ndarray

    @classmethod
    def of(cls, one: Any, other: Any, is_same: Any, score: Any, reason: Any) -> "Pairs":
        """From arrays, or from one value that holds for every pair."""
        columns = zip((one, other, is_same, score, reason), (np.int64, np.int64, bool, float, object), strict=True)
        return cls(*(np.broadcast_to(np.asarray(values, kind), len(one)).copy() for values, kind in columns))

    @classmethod
    def joined(cls, *parts: "Pairs") -> "Pairs":
        return cls(*map(np.concatenate, zip(cls.of([], [], False, 0, ""), *parts, strict=True)))

    def where(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(*(column[chosen] for column in self))


def match(collection: Collection, min_score: float | None, reference: int, options: dict[str, Any]) -> Pairs:
    """The pairs of a collection. Those that are the same connect only documents that may all be merged.

    The first `reference` documents, if any, are those that the others are checked against.
    """
    is_publication = has_details(collection)
    # A title above an abstract finds copies too, but without other fields only equal texts are the same.
    is_titled = has_field(collection, "abstract") and collection.titles is not None
    pairs = Pairs.joined()
    if is_publication.any() or is_titled:
        pairs = _publications(Records.of(collection, is_publication), is_publication, options)
    is_open = ~is_publication
    is_open[pairs.one[pairs.is_same]] = is_open[pairs.other[pairs.is_same]] = False
    if not is_open.any():
        return pairs
    copies = _copies(collection, is_open, min_score, reference or None, options)
    return Pairs.joined(copies.where(is_open[copies.one] | is_open[copies.other]), pairs)


def groups_of(count: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A label for each of `count` documents, equal for those that the pairs connect."""
    links = sp.coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _publications(records: Records, is_publication: np.ndarray, options: dict[str, Any]) -> Pairs:
    _, distinct, identity = np.unique(records.identity(), return_index=True, return_inverse=True)
    repeats = np.flatnonzero(distinct[identity] != np.arange(len(identity)))
    # Only a shared key leads to a merge. Cosines depend on the whole collection, so they only raise doubts.
    keyed = _distinct_pairs([*(_sharing(key, distinct) for key in _keys(records, distinct))], len(identity))
    alike = _similar_titles(records, distinct[is_publication[distinct]], options)
    alike = alike[:, ~np.isin(alike[0] * len(identity) + alike[1], keyed[0] * len(identity) + keyed[1])]
    one, other = np.hstack([keyed, alike, [distinct[identity[repeats]], repeats]])
    verdicts = judge(records, one, other)

    is_keyed, is_repeat = np.arange(len(one)) < keyed.shape[1], identity[one] == identity[other]
    is_same = verdicts.is_same & is_keyed & (is_publication[one] | is_publication[other])
    links = np.flatnonzero(is_same)
    ambiguous = links[_ambiguous(records, one[links], other[links])]
    is_same[ambiguous] = False
    verdicts.reason[ambiguous] += "; but one also matches a record that contradicts the other"
    is_linked = np.isin(one, [one[is_same], other[is_same]])
    is_same |= is_repeat & (is_linked | (verdicts.is_same & is_publication[one]))
    return Pairs(one, other, is_same, verdicts.score, verdicts.reason).where(
        is_same | verdicts.is_same | verdicts.is_doubtful
    )


def _keys(records: Records, distinct: np.ndarray) -> Iterator[np.ndarray]:
    """What two copies have at least one of in common, with 0 for a record that lacks it."""

    def together(*parts: np.ndarray) -> np.ndarray:
        return np.where(np.all(parts, axis=0), 1 + row_ranks(*parts), 0)

    titles = records.title.codes
    is_crowded = np.bincount(titles[distinct], minlength=titles.max() + 1)[titles] > _CROWD
    yield from (*records.accessions, records.doi, titles * ~is_crowded)
    openings = codes(pc.utf8_lower(pc.utf8_slice_codeunits(records.abstract.strings, 0, _ABSTRACT_START)))
    if is_crowded.any():
        for beside in ((records.surname, records.year), (records.year, records.first_page), (openings,)):
            yield together(titles * is_crowded, *beside)
    yield together(records.surname, records.first_page, records.volume)
    for end in ((0, _TITLE_END), (-_TITLE_END, 2**31)):
        ends = codes(pc.utf8_slice_codeunits(records.title.strings, *end))
        yield together(records.surname, records.year, ends)
        yield together(records.surname, records.volume, ends)
        yield together(records.volume, records.first_page, ends)
    yield together(records.surname, openings)


def _sharing(key: np.ndarray, rows: np.ndarray, crowd: int = _CROWD) -> np.ndarray:
    """The pairs of these rows that have the same key; of more than `crowd` rows, only the adjacent ones."""
    rows = rows[key[rows] > 0]
    rows = rows[np.argsort(key[rows], kind="stable")]
    found, starts = [np.empty((2, 0), np.int64)], np.arange(len(rows))
    is_crowded = np.bincount(key[rows])[key[rows]] > crowd
    for step in range(1, crowd):
        starts = starts[(starts + step < len(rows)) & ((step == 1) | ~is_crowded[starts])]
        if not len(starts := starts[key[rows[starts]] == key[rows[starts + step]]]):
            break
        found.append(np.array([rows[starts], rows[starts + step]]))
    return np.hstack(found)


def _distinct_pairs(parts: list[np.ndarray], count: int) -> np.ndarray:
    earlier, later = np.sort(np.hstack(parts), axis=0)
    return np.array(np.divmod(np.unique(earlier * count + later), count))


def _similar_titles(records: Records, distinct: np.ndarray, options: dict[str, Any]) -> np.ndarray:
    """Pairs of records whose titles have nearly the same words. A large file is taken in parts, by first author."""
    rows = distinct[~records.is_generic[distinct]]
    rows = rows[np.lexsort((records.title.codes[rows], records.surname[rows]))]
    found = [np.empty((2, 0), np.int64)]
    for part in np.array_split(rows, 1 + len(rows) // _TITLES_AT_ONCE):
        part = part[np.argsort(records.title.codes[part], kind="stable")]
        _, starts, sizes = np.unique(records.title.codes[part], return_index=True, return_counts=True)
        if len(starts) < 2:
            continue
        vectors = _weighted(_counts(Words.of(records.spaced_titles(part[starts]))))
        one, other, _ = _closest(vectors, _NEAR_TITLE, options | {"checkpoint": None})
        for mine, theirs in np.ndindex(_CLOSEST, _CLOSEST):  # a few records stand for each title
            exist = (mine < sizes[one]) & (theirs < sizes[other])
            found.append(part[np.array([starts[one[exist]] + mine, starts[other[exist]] + theirs])])
    return _distinct_pairs(found, len(records.year))


def _ambiguous(records: Records, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Which of these links would chain two records that contradict each other.

    First the links of a record to two such records go. If a longer chain is left, all of its links do.
    """
    count, everyone = len(records.year), np.arange(len(records.year))

    def conflicts(links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels = groups_of(count, one[links], other[links])
        sizes = np.bincount(labels)[labels]
        pairs = _sharing((labels + 1) * (sizes > 2) * (sizes <= _LARGEST_GROUP), everyone, _LARGEST_GROUP)
        pairs = pairs[:, ~np.isin(pairs[0] * count + pairs[1], one * count + other)]
        return labels, pairs[:, judge(records, *pairs).conflicts]

    def matrix(rows: np.ndarray, columns: np.ndarray) -> sp.csr_array:
        half = sp.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(count, count))
        return half + half.T

    is_ambiguous = np.zeros(len(one), bool)
    labels, clashes = conflicts(~is_ambiguous)
    if clashes.size:
        bridges = matrix(one, other) @ matrix(*clashes)
        is_ambiguous = (bridges + bridges.T)[one, other]
        labels, clashes = conflicts(~is_ambiguous)
    return is_ambiguous | np.isin(labels[one], labels[clashes[0]]) | (np.bincount(labels)[labels[one]] > _LARGEST_GROUP)


def _copies(
    collection: Collection, is_open: np.ndarray, min_score: float | None, reference: int | None, options: dict[str, Any]
) -> Pairs:
    """Equal texts or vectors are the same, and near copies are doubtful unless they reach the user's `min_score`.

    Only documents that are open, and that have the same authors and year, can be the same.
    """
    if collection.texts is not None:
        kind, (content, rows) = "text", _text_content(collection.texts)
    else:
        kind, (content, rows) = "vector", _vector_content(collection.vectors)
    beside = [field(collection, "authors"), field(collection, "year")]
    context = row_ranks(*(codes(plain(each)) for each in [*beside, *[titles_of(collection)] * (kind == "vector")]))
    context[~is_open] = len(context) + np.flatnonzero(~is_open)
    filled = np.flatnonzero(content)
    first, twin = (filled[first_equal(key[filled])] for key in (content, row_ranks(content, context)))
    repeated, is_leader = twin != filled, first == filled
    recast = ~repeated & ~is_leader
    found = [
        Pairs.of(twin[repeated], filled[repeated], True, 1, f"same {kind}"),
        Pairs.of(first[recast], filled[recast], False, 1, f"same {kind}; other fields"),
    ]
    leaders = filled[is_leader]
    limit = None if reference is None else int(np.searchsorted(leaders, reference))
    if len(leaders) > 1 and limit not in (0, len(leaders)) and (min_score != 1 or kind == "vector"):
        vectors = _weighted(rows[leaders]) if kind == "text" else rows[leaders]
        if min_score is None:
            one, other, scores = _closest(vectors, _NEAR_COPY, options, limit)
        else:
            one, other, scores = _closest_kept(vectors, min_score, options, limit)
        one, other = leaders[one], leaders[other]
        is_same = (context[one] == context[other]) & (min_score is not None)
        found.append(Pairs.of(one, other, is_same, np.minimum(scores, 1), f"similar {kind}"))
    return Pairs.joined(*found)


def _text_content(texts: pa.Array) -> tuple[np.ndarray, sp.csr_array]:
    """Numbers that are equal for texts that are, apart from case, spacing and punctuation; and counts of all tokens."""
    words = Words.of(texts.cast(pa.large_string()).fill_null(EMPTY))
    spelt = rewritten(caseless(words.distinct), (_TOKEN, r" \1 "))
    content = codes(words.joined(rewritten(spelt, (r"(\d) ", r"\1_"), (" ", ""))))  # "1 2" is not "12"
    return content, _counts(words) @ _counts(Words.of(spelt))


def _vector_content(vectors: Any) -> tuple[np.ndarray, Any]:
    """Numbers that are equal for equal vectors, and 0 for a vector of zeros."""
    if sp.issparse(vectors):
        vectors = sp.csr_array(vectors, copy=True)
        vectors.sum_duplicates()
        vectors.eliminate_zeros()
    return codes(pack(digests(vectors))) * ((vectors != 0).sum(axis=1) > 0), vectors


def digests(vectors: np.ndarray | sp.csr_array) -> Iterator[str]:
    """A hash of each row."""
    if isinstance(vectors, np.ndarray):
        return map(xxh3_128_hexdigest, map(np.ndarray.tobytes, vectors))
    rows = zip(*(np.split(part, vectors.indptr[1:-1]) for part in (vectors.indices, vectors.data)), strict=True)
    return (xxh3_128_hexdigest(columns.tobytes() + values.tobytes()) for columns, values in rows)


def _counts(words: Words) -> sp.csr_array:
    """Texts by distinct words. Arrow finds an empty word at either end of a text, which counts for nothing."""
    weights = (codes(words.distinct) > 0).astype(np.float32)[words.places]
    return sp.csr_array((weights, words.places, words.offsets), shape=(len(words.offsets) - 1, len(words.distinct)))


def _weighted(counts: sp.csr_array) -> sp.csr_array:
    """The default weights of `Tfidf`, whose own tokens leave out single letters and symbols."""
    counts = counts.copy()
    counts.sum_duplicates()
    counts.eliminate_zeros()
    frequencies = np.maximum(np.bincount(counts.indices, minlength=counts.shape[1]), 1)
    rarity = np.log((counts.shape[0] + 1) / frequencies).astype(np.float32)
    counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
    return counts


def _earlier(
    vectors: Any, least: float, options: dict[str, Any], limit: int | None
) -> Iterator[tuple[np.ndarray, ...]]:
    """Batches of (earlier row, later row, cosine), by later row and then best first; across `limit` if it is given."""
    count = vectors.shape[0]
    # Rows need no scores with later ones, so a model of the first few serves them. A checkpoint holds one model.
    is_whole = limit is not None or count < _STAGED or options.get("checkpoint") or options.get("client")
    for start, stop in pairwise(np.linspace(limit or 0, count, 2 if is_whole else 1 + _STAGES, dtype=int).tolist()):
        model = Similarity(order=1, **options).fit(vectors[:stop])
        for rows, scores in model.iter_pairs(least * (1 - _ROUNDING), rows=np.arange(start, stop)):
            later = np.repeat(rows, np.diff(scores.indptr))
            chosen = np.flatnonzero(scores.indices < (later if limit is None else limit))
            chosen = chosen[np.lexsort((-scores.data[chosen], later[chosen]))]
            yield scores.indices[chosen], later[chosen], scores.data[chosen]


def _closest(vectors: Any, least: float, options: dict[str, Any], limit: int | None = None) -> list[np.ndarray]:
    """Each row with the few earlier ones that are most like it."""
    found = []
    for batch in _earlier(vectors, least, options, limit):
        is_close = np.arange(len(batch[1])) - np.searchsorted(batch[1], batch[1]) < _CLOSEST
        found.append([column[is_close] for column in batch])
    return list(map(np.concatenate, zip(*found, strict=True)))


def _closest_kept(vectors: Any, least: float, options: dict[str, Any], limit: int | None) -> list[np.ndarray]:
    """Each row with the most similar earlier one that itself stays, so that near copies make no chains."""
    stays, found = np.ones(vectors.shape[0], bool), []
    for batch in _earlier(vectors, least, options, limit):
        earlier, later, _ = batch
        starts, chosen = np.flatnonzero(np.diff(later, prepend=-1, append=-1)).tolist(), []
        for start, stop in pairwise(starts):
            if (kept := stays[earlier[start:stop]]).any():
                chosen.append(start + kept.argmax())
                stays[later[start]] = False
        found.append([column[np.array(chosen, np.int64)] for column in batch])
    return list(map(np.concatenate, zip(*found, strict=True)))
