"""Texts as the embeddings of a pretrained sentence-transformers model."""

import os
import re
import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from gpusos.base import checks, host
from gpusos.base.archive import FLOAT32, UNIT, Archive, require_shape
from gpusos.base.buffers import to_numpy
from gpusos.base.errors import InputError, InputTypeError, InputWarning, MissingPackageError, Parameter
from gpusos.inputs import Texts, as_texts
from gpusos.vectorizers.protocol import Vectorizer, report

# The prefixes of documents and of queries, for the families whose own files do not give them.
_PREFIXES = {
    r"(^|[-_])e5-(small|base|large)(?!.*instruct)": ("query: ", "query: "),  # E5's for comparing like with like
    r"^bge-(small|base|large)-en": ("", "Represent this sentence for searching relevant passages: "),
    r"^nomic-embed-text": ("search_document: ", "search_query: "),
}
_BATCHES_IN_A_STEP = 8  # between two reports of progress
# The embedding of this text is saved, to tell later whether a name or a folder still holds the same model.
_PROBE, _SAME = "Two documents are alike when they resemble the same others.", 0.999


class Encoder(Vectorizer):
    """Turns texts into the float32 unit embeddings of a sentence-transformers model. It needs the extra `encoders`.

    The model reads only the opening of a long text: 256 tokens, for the default. A blank text gives zeros.

    Parameters
    ----------
    model : str or path
        A name on the Hugging Face Hub, or a folder.
    revision : str, optional
        A branch, tag or commit. The commit that was fitted is saved, as `revision_`.
    prefix, query_prefix : str, optional
        What goes before a document, and before the words of a search. By default what the model was trained with.
    batch_size : int
        Texts at a time.
    download : bool
        Whether a model may be fetched. It is False once saved, so that opening a file never fetches one.
    trust_remote_code : bool
        Whether a model may run code of its own. It is never saved.
    device, threads
        As for `Lsa`.

    Examples
    --------
    >>> model = gpusos.Similarity(1, vectorizer=gpusos.Encoder()).fit(["a cat purrs", "the ship sails"])
    >>> model.neighbors(k=1, queries=["kitten"]).indices.tolist()
    [[0]]
    """

    saved_settings = ("model", "revision", "prefix", "query_prefix", "batch_size", "download")
    weight_as_view = 0.5

    model_: str  # its full name, or the absolute path of its folder
    revision_: str | None  # None for a folder
    prefixes_: tuple[str, str]
    probe_: np.ndarray

    def __init__(
        self,
        model: str | os.PathLike[str] = "sentence-transformers/all-MiniLM-L6-v2",
        *,
        revision: str | None = None,
        prefix: str | None = None,
        query_prefix: str | None = None,
        batch_size: int = 32,
        download: bool = True,
        trust_remote_code: bool = False,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        self.model = model
        self.revision = revision
        self.prefix = prefix
        self.query_prefix = query_prefix
        self.batch_size = batch_size
        self.download = download
        self.trust_remote_code = trust_remote_code
        self.device = device
        self.threads = threads

    def fit(self, texts: Any = None, y: object = None) -> "Encoder":
        """It learns nothing from the texts: fitting fetches the model and settles its revision."""
        self._check_params()
        report("loading the encoder", 0, 0)
        name, revision = self._located(self.model, self.revision)
        network = self._load(name, revision, device := _torch_device(self.device))
        usual = _usual_prefixes(name, network)
        given = (self.prefix, self.query_prefix)
        self.prefixes_ = (usual[0] if given[0] is None else given[0], usual[1] if given[1] is None else given[1])
        self.model_, self.revision_, self.probe_ = name, revision, _probe(network)
        self._loaded = _Loaded(device, network)
        return self

    def fit_transform(self, texts: Texts, y: object = None) -> np.ndarray:
        column = as_texts(texts)  # a mistake in them must not wait for the model
        return self.fit().transform(column)

    def transform(self, texts: Texts) -> np.ndarray:
        return self._encode(texts, as_queries=False)

    def transform_keywords(self, query: str) -> tuple[np.ndarray, np.ndarray]:
        return self._encode([query], as_queries=True), np.ones(1, np.float32)

    def saved_values(self) -> dict[str, Any]:
        if not hasattr(self, "model_"):
            return super().saved_values()
        prefixes = dict(zip(("prefix", "query_prefix"), self.prefixes_, strict=True))
        return super().saved_values() | {"model": self.model_, "revision": self.revision_} | prefixes

    def write(self, archive: Archive) -> None:
        archive.write_array("encoder.probe.npy", self.probe_, FLOAT32)

    def read(self, archive: Archive, width: int) -> None:
        self._check_params()
        require_shape("prefixes", [self.prefix, self.query_prefix], [str])
        self.model_, self.revision_ = os.fspath(self.model), self.revision
        self.prefixes_ = (self.prefix or "", self.query_prefix or "")
        self.probe_, self._loaded = archive.read_array("encoder.probe.npy", FLOAT32, width, within=UNIT), _Loaded()

    def _encode(self, texts: Texts, as_queries: bool) -> np.ndarray:
        """Equal texts are encoded once, and so tie. Texts of like length share a batch, which spares padding."""
        self._require_fitted()
        encoded = as_texts(texts).combine_chunks().dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        vectors = np.zeros((len(distinct), len(self.probe_)), np.float32)
        rows = sorted((row for row, text in enumerate(distinct) if text.strip()), key=lambda row: -len(distinct[row]))
        if len(steps := host.slices(len(rows), self.batch_size * _BATCHES_IN_A_STEP)):
            with self._network() as network:
                encode = network.encode_query if as_queries else network.encode_document
                for step in steps:
                    if len(steps) > 1:
                        report("encoding", step.start, len(rows))
                    some = [distinct[row] for row in rows[step]]
                    vectors[rows[step]] = _embedded(encode, some, self.prefixes_[as_queries], self.batch_size)
        if len(steps) > 1:
            report("encoding", len(rows), len(rows))
        return vectors[to_numpy(encoded.indices, np.int32)]

    @contextmanager
    def _network(self) -> Iterator[Any]:
        """The model, on this device and for one thread at a time: its tokenizer serves no more."""
        loaded, device = self._loaded, _torch_device(self.device)
        with loaded.lock, _torch_threads(checks.threads(self.threads)):
            if loaded.device != device:
                network = self._load(self.model_, self.revision_, device)
                probe = _probe(network)
                if probe.shape != self.probe_.shape or probe @ self.probe_ < _SAME:
                    raise InputError(f"the encoder {self.model_} is no longer the one that was fitted; fit anew")
                loaded.device, loaded.network = device, network
            yield loaded.network

    def _located(self, model: str | os.PathLike[str], revision: str | None) -> tuple[str, str | None]:
        """A folder, or a full name with a commit."""
        if (folder := Path(model).expanduser()).is_dir():
            return str(folder.resolve()), None
        if not isinstance(model, str) or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", model):
            raise InputError(f"the encoder {model} is neither a folder nor a name on the Hugging Face Hub")
        name = model if "/" in model else f"sentence-transformers/{model}"
        with self._opening(name, revision):
            from huggingface_hub import snapshot_download

            files = ["config.json", "modules.json"]
            snapshot = snapshot_download(name, revision=revision, allow_patterns=files, local_files_only=self._offline)
        return name, Path(snapshot).name

    def _load(self, name: str, revision: str | None, device: str) -> Any:
        with self._opening(name, revision):
            from sentence_transformers import SentenceTransformer

            rights: Any = {"local_files_only": self._offline, "trust_remote_code": self.trust_remote_code}
            return SentenceTransformer(name, revision=revision, device=device, **rights)

    @property
    def _offline(self) -> bool:
        return not self.download

    @contextmanager
    def _opening(self, name: str, revision: str | None) -> Iterator[None]:
        """Without the libraries' own progress bars. They refuse a model with errors of many types."""
        with _extra():
            from transformers.utils import logging

        had_bars = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            with _extra():
                yield
        except (MemoryError, MissingPackageError):
            raise
        except Exception as error:
            raise InputError(f"cannot open the encoder {name}: ", *self._why(error, name, revision)) from error
        finally:
            if had_bars:
                logging.enable_progress_bar()

    def _why(self, error: Exception, name: str, revision: str | None) -> tuple[str | Parameter, ...]:
        if "trust_remote_code" in str(error):
            return "it has code of its own; if you trust that, set ", Parameter("trust_remote_code", True)
        if Path(name).is_absolute():
            return (str(error).strip().partition("\n")[0] if Path(name).is_dir() else "that folder is gone",)
        if self._offline and isinstance(error, OSError):
            command = shlex.join(["hf", "download", name, *(["--revision", revision] if revision else [])])
            return (f"it is not on this machine, and is not fetched unasked. To fetch it, run: {command}",)
        return (" ".join(str(error).split()),)

    def _check_params(self) -> None:
        if not isinstance(self.model, str | os.PathLike) or not os.fspath(self.model):
            raise InputTypeError(f"an encoder is a model's name or its folder; got {self.model!r}")
        for name in ("revision", "prefix", "query_prefix"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputTypeError(Parameter(name), f" must be a string or None; got {value!r}")
        for name in ("download", "trust_remote_code"):
            checks.choice(name, getattr(self, name), (False, True))
        checks.whole_number("batch_size", self.batch_size, least=1)


class _Loaded:
    """A model in memory. The copies that `on` makes share it, and a pickle or a deep copy loads its own."""

    def __init__(self, device: str | None = None, network: Any = None) -> None:
        self.device, self.network, self.lock = device, network, Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Loaded, ()


@contextmanager
def _extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingPackageError(f"an encoder needs {error.name}: pip install 'gpusos[encoders]'") from error


def _torch_device(device: str | None) -> str:
    with _extra():
        import torch

    if device in (None, "auto"):
        return "cuda" if torch.cuda.is_available() else "cpu"
    if str(device).startswith("cuda") and not torch.cuda.is_available():
        warnings.warn(InputWarning("this build of PyTorch sees no GPU, so the encoder runs on the CPU"), stacklevel=2)
        return "cpu"
    return str(device)


@contextmanager
def _torch_threads(threads: int | None) -> Iterator[None]:
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(threads or min(usual, host.usable_cores()))
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def _usual_prefixes(name: str, network: Any) -> tuple[str, str]:
    prompts = {role: prompt for role, prompt in network.prompts.items() if prompt}
    default = prompts.get(network.default_prompt_name, "")
    document = next((prompts[role] for role in ("document", "passage", "corpus") if role in prompts), default)
    if any(own := (document, prompts.get("query", default))):
        return own
    short = Path(name).name.lower()
    return next((prefixes for family, prefixes in _PREFIXES.items() if re.search(family, short)), own)


def _embedded(encode: Any, texts: list[str], prefix: str, batch_size: int) -> np.ndarray:
    import torch

    try:
        return encode(texts, prompt=prefix, batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False)
    except torch.OutOfMemoryError as error:
        raise InputError("the GPU has too little memory for the encoder; lower ", Parameter("batch_size")) from error


def _probe(network: Any) -> np.ndarray:
    probe = _embedded(network.encode_document, [_PROBE], "", 1)[0].astype(np.float32)
    return probe / np.linalg.norm(probe)  # again, for a model in half precision
