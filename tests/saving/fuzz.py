"""Damages saved models and checkpoints at random, and uses them. Each must work, or be refused with a reason.

    python -m tests.saving.fuzz models 0 10000

runs the cases of those seeds, and prints a line for each. A crash or a hang ends the process, and the last line then
names the case. With NUMBA_BOUNDSCHECK=1 and a new NUMBA_CACHE_DIR, a stray index in a loop is an error too.
"""

import atexit
import faulthandler
import hashlib
import re
import resource
import shutil
import sys
import tempfile
import traceback
import warnings
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import psutil
import scipy.sparse as sp

import gpusos
from gpusos import Similarity
from gpusos.collection import Collection
from tests.saving import mutations
from tests.saving.samples import QUERIES, TEXTS, edit_manifest, inputs_of, relist

SECONDS = 60  # for a case, which may have to compile loops
BYTES = 3 * 2**30  # of addresses, most of which libraries reserve and never use
VERSION_1 = Path(__file__).parent / "version1"
RUNTIME = {"device": "cpu", "threads": 1, "memory": "10MB"}
SEARCHES = [{"method": "bullseye"}, {"method": "translation"}, {"method": "lpp", "feedback": "edges"}]
# What a sound model may answer too.
REFUSALS = re.compile(
    "needs the documents' texts|was not saved|is not saved|NaN or infinity|too large for float32|empty vocabulary"
    "|no word of|none of the|needs the spaCy model|needs spaCy"
)


@cache
def models():
    """Those of version 1, and what they lack: texts beside a vectorizer, and sparse scores and vectors."""
    vectors, scores = inputs_of("sparse")[0], inputs_of("sparse scores")[0]
    new = {
        "glsa-texts": Similarity(vectorizer=gpusos.Glsa(4), **RUNTIME).fit(TEXTS),
        "lpp-texts": Similarity(vectorizer=gpusos.Lpp(4, neighbors=3), **RUNTIME).fit(TEXTS),
        "sparse-scores": Similarity(profile="global", precomputed=True, **RUNTIME).fit(scores),
        "sparse-vectors": Similarity(3, profile="pearson", **RUNTIME).fit(
            replace(Collection.numbered(12), vectors=vectors)
        ),
    }
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    for name, model in new.items():
        model.save(folder / name)
    return [*sorted(path for path in VERSION_1.iterdir() if path.is_dir()), *sorted(folder.iterdir())]


def damaged_model(random, scratch):
    """Each case yields what it did, and then the outcome."""
    original = random.choice(models())
    folder = Path(shutil.copytree(original, scratch / "model"))
    listing = folder / "gpusos-model.json"
    files = random.sample(sorted(set(folder.iterdir()) - {listing}), random.choice([0, 0, 1, 1, 1, 2]))
    is_stale = bool(files) and random.random() < 0.15
    for path in files:
        content = path.read_bytes()
        change = random.choice([mutations.in_bytes, mutations.in_npy if path.suffix == ".npy" else mutations.in_arrow])
        path.write_bytes(change(random, content))
        if not is_stale:
            relist(path)
    if not files or random.random() < 0.1:
        listing.write_bytes(mutations.in_json(random, listing.read_bytes()))
        with suppress(ValueError, TypeError, AttributeError, RecursionError):  # it is no JSON object any more
            if b'"hash"' in listing.read_bytes():
                edit_manifest(folder, lambda _: None)
    names = [path.name for path in files] or [listing.name]
    yield f"{original.name} {'+'.join(names)} {'stale' if is_stale else 'fitting'}"

    try:
        model = gpusos.load(folder, **RUNTIME)
    except ValueError as error:
        assert re.match("the model .* (is damaged|needs a newer gpusos): .", str(error)), error
        yield "refused"
    else:
        use(model)
        model.save(scratch / "again", texts=random.random() < 0.5)
        np.testing.assert_array_equal(gpusos.load(scratch / "again", **RUNTIME).matrix(), model.matrix())
        yield "worked"


def use(model):
    matrix, has_words = model.matrix(), model.vectorizer_ is not None
    assert np.isfinite(matrix).all()
    assert_sound(model.neighbors(3), len(matrix)).to_table()
    model.pairs(0.1).check_format()
    model.explain(0, 1), str(model.plan), repr(model.collection_)
    if model.order > 1:
        model.profiles().check_format()
    assert_sound(gpusos.search(model, like=[0]), len(matrix)).to_table()
    if isinstance(model.vectorizer_, gpusos.Multilevel) and "--spacy" not in sys.argv:  # which takes seconds to load
        return
    one_word = sp.csr_array(([1.0], [0], [0, 1]), shape=(1, model.n_features_in_))
    with refusing():
        queries = one_word if getattr(model.vectorizer_, "vectorizer_", model.vectorizer_) is None else QUERIES
        assert_sound(model.neighbors(3, queries=queries), len(matrix))
    for how in SEARCHES if has_words else ():
        with refusing():
            assert_sound(gpusos.search(model, like=[0], **how), len(matrix))
            if queries is QUERIES:
                assert_sound(gpusos.search(model, QUERIES, **how), len(matrix))


@contextmanager
def refusing():
    try:
        yield
    except (ValueError, ImportError) as error:
        if not REFUSALS.search(str(error)):
            raise


def assert_sound(found, documents):
    assert np.isfinite(found.scores).all()
    assert ((found.indices >= 0) & (found.indices < documents)).all()
    return found


def damaged_checkpoint(random, scratch):
    data, _, settings = inputs_of(random.choice(["dense", "sparse", "sparse scores"]))
    settings |= {"profile": random.choice(["local", "global", "pearson"]), "keep": 4, "checkpoint": scratch}

    def run():
        model = Similarity(**settings, **RUNTIME).fit(data)
        found, pairs, matrix = assert_sound(model.neighbors(3), 12), model.pairs(0.1), model.matrix()
        pairs.check_format()
        assert np.isfinite(matrix).all() and np.isfinite(pairs.data).all()
        return found.indices, found.scores, pairs.toarray(), matrix

    expected = run()
    path = random.choice(sorted(path for path in scratch.rglob("*") if path.is_file()))
    content, is_stale = path.read_bytes(), path.suffix == ".json" or random.random() < 0.15
    if path.suffix == ".json":
        path.write_bytes(mutations.in_json(random, content))
    elif is_stale:
        path.write_bytes(mutations.in_bytes(random, content))
    else:
        content = random.choice([mutations.in_bytes, *[mutations.in_npz] * 3])(random, content[32:])
        path.write_bytes(hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + content).digest() + content)
    yield f"{settings['profile']} {path.relative_to(scratch)} {'stale' if is_stale else 'fitting'}"

    try:
        found = run()
    except ValueError as error:
        assert path.suffix == ".json" and re.match("the checkpoint .* (has a damaged|was made)", str(error)), error
        yield "refused"
    else:
        assert not is_stale or all(map(np.array_equal, found, expected))
        yield "worked"


def outcome(case):
    try:
        return next(case)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"FAULT {type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {str(error)[:150]!a}"


def main(kind, first, stop, *_):
    warnings.simplefilter("ignore")
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + BYTES,) * 2)
    for seed in range(int(first), int(stop)):
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        with tempfile.TemporaryDirectory() as scratch:
            case = {"models": damaged_model, "checkpoints": damaged_checkpoint}[kind](Random(seed), Path(scratch))
            print(seed, next(case), end=" ", flush=True)
            print(outcome(case), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
