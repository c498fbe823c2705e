"""How a map was made, as settings and as a paragraph for a paper."""

from dataclasses import asdict

from gpusos import __version__
from gpusos.base.errors import counted
from gpusos.maps import layouts
from gpusos.maps.atlas import View
from gpusos.maps.links import Terms, reach
from gpusos.model import Model
from gpusos.provenance import CITED_WORK, Provenance, first_order_in_words, input_of, settings_of, unit_of

_LAYOUTS = {
    "umap": "UMAP (McInnes, Healy and Melville, 2018)",
    "cuml-umap": "cuML's UMAP (McInnes, Healy and Melville, 2018)",
    "tsne": "cuML's t-SNE (van der Maaten and Hinton, 2008)",
    "isomap": "Isomap (Tenenbaum, de Silva and Langford, 2000)",
    "mds": "ordinal multidimensional scaling",
}


def provenance_of(model: Model, view: View, naming: str, method: str, resolution: float, seed: int) -> Provenance:
    source, layout = input_of(model.collection, len(model)), layouts.chosen(method, len(model))
    settings = asdict(model.settings) | {"vectorizer": model.vectorizer}
    settings |= {"layout": layout, "resolution": resolution, "map_seed": seed}
    unit, order = unit_of(model.collection), ("first", "second", "third")[model.order - 1]
    sentences = [
        f"We mapped {source} with gpusos {__version__}.",
        first_order_in_words(model.collection, model.vectorizer, model.settings.precomputed),
    ]
    if model.settings.approximate:
        sentences.append("Nearest neighbours were found by an approximate search.")
    if model.order > 1:
        again = "; third order repeated that step" * (model.order > 2)
        sentences.append(
            f"Second-order similarity (Cribbin, 2011) was the cosine of two {unit}s' profiles of first-order "
            f"similarities, under the “{model.settings.profile}” rule{again}."
        )
    sentences += [
        f"The {unit}s were placed by {_LAYOUTS[layout]} on their {order}-order similarities.",
        f"The Leiden method (Traag, Waltman and van Eck, 2019; resolution {float(resolution):g}, seed {seed}) found "
        f"{counted(len(view.cluster_names), 'cluster')} in the graph that links each {unit} to its "
        f"{counted(reach(model), 'nearest neighbour')} at {f'{order} and at ' * (model.order > 1)}first order.",
        naming,
    ]
    return Provenance(source, settings_of(settings), " ".join(sentences))


def naming_of(model: Model, words: Terms, is_renamed: bool) -> str:
    if not len(words.terms):
        return "Clusters were named by hand." if is_renamed else "Clusters are numbered by size."
    if unit_of(model.collection) == CITED_WORK:
        place = "the titles of the records that cite their works"
    else:
        place = "their titles" if model.texts is None and model.vectorizer is None else "their texts"
    by_hand = ", and then renamed by hand" * is_renamed
    return f"Clusters were named by the most distinctive words and phrases in {place}{by_hand}."
