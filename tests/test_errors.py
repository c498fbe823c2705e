"""Errors name their parameters, in the words of whoever reads them."""

import pickle

import pytest
from distributed.core import clean_exception, error_message
from distributed.protocol import dumps, loads

import gpusos
from gpusos.base import errors
from gpusos.base.errors import InputError, Message, Parameter
from gpusos.base.host import TooLargeError

OPTIONS = {"keep": "--keep", "client": "--scheduler"}
TEXTS = ["red apple", "green apple", "green pear"]


def as_a_worker_sends(error):
    """Dask has tblib pickle errors, which rebuilds them without calling their class."""
    return clean_exception(**loads(dumps(error_message(error))))[1]


@pytest.mark.parametrize(
    ("parameter", "in_python", "in_options"),
    [
        (Parameter("client"), "client", "--scheduler"),
        (Parameter("keep", ...), "keep=", "--keep"),
        (Parameter("keep", "auto"), 'keep="auto"', "--keep auto"),
        (Parameter("keep", 1), "keep=1", "--keep 1"),
        (Parameter("keep", True), "keep=True", "--keep"),
        (Parameter("keep", None), "keep=None", "--keep none"),
        (Parameter("out", ...), "out=", "out="),
    ],
)
def test_a_parameter_is_spelt_for_its_reader_and_other_words_stay(parameter, in_python, in_options):
    message = Message("keep must be ", Message("like ", parameter))
    assert message == f"keep must be like {in_python}"
    assert message.in_options(OPTIONS) == f"keep must be like {in_options}"


@pytest.mark.parametrize(
    ("kind", "builtin"),
    [
        (InputError, ValueError),
        (errors.InputTypeError, TypeError),
        (errors.MissingPackageError, ImportError),
        (errors.NotFittedError, AttributeError),
        (TooLargeError, MemoryError),
    ],
)
@pytest.mark.parametrize("send", [lambda error: pickle.loads(pickle.dumps(error)), as_a_worker_sends])
def test_an_error_keeps_its_parameter_when_it_is_wrapped_and_sent(kind, builtin, send):
    error = send(kind("a.csv: ", InputError("lower ", Parameter("keep"))))
    assert isinstance(error, builtin)
    assert (type(error), str(error), error.parameter) == (kind, "a.csv: lower keep", "keep")
    assert Message(error).in_options(OPTIONS) == "a.csv: lower --keep"


@pytest.mark.parametrize("wrong", [{"order": 0}, {"keep": "all"}, {"memory": "lots"}, {"threads": 1.5}])
def test_a_wrong_setting_carries_its_name(wrong):
    with pytest.raises(errors.UserError) as caught:
        gpusos.Similarity(**wrong).fit(TEXTS)
    assert [caught.value.parameter] == list(wrong)


@pytest.mark.parametrize(
    "use",
    [
        lambda: gpusos.Similarity().neighbors(),
        lambda: gpusos.Similarity().save("nowhere"),
        lambda: gpusos.search(gpusos.Similarity(), "apple"),
        lambda: gpusos.NeighborsTransformer().transform(TEXTS),
        lambda: gpusos.NeighborsTransformer().get_feature_names_out(),
        lambda: gpusos.Glsa().similar_terms("apple"),
        lambda: gpusos.Glsa().terms_,
        lambda: gpusos.Lsa().rank_,
        lambda: gpusos.Lpp().vectorizer_,
        *(
            lambda name=name: getattr(gpusos, name)().transform(TEXTS)
            for name in ("Tfidf", "Lsa", "Glsa", "Lpp", "Multilevel")
        ),
    ],
)
def test_not_fitted_is_one_error(use):
    with pytest.raises(gpusos.NotFittedError, match="call fit first"):
        use()


@pytest.mark.parametrize("queries", [["apple"], "apple", gpusos.Collection(["a"])])
def test_queries_in_the_place_of_k_are_shown_their_keyword(queries):
    model = gpusos.Similarity(device="cpu").fit(TEXTS)
    for ask in (model.neighbors, model.iter_neighbors):
        with pytest.raises(TypeError, match="queries="):
            ask(queries)
