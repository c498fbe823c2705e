# The public names. Editors and type checkers read this file, and so does __init__.py.

from gpusos.base.errors import NotFittedError as NotFittedError
from gpusos.base.errors import UserError as UserError
from gpusos.bibliography.citations import References as References
from gpusos.bibliography.citations import cocitation as cocitation
from gpusos.bibliography.citations import coupling as coupling
from gpusos.bibliography.duplicates import dedupe as dedupe
from gpusos.bibliography.duplicates import duplicates as duplicates
from gpusos.bibliography.lookup import find as find
from gpusos.bibliography.tables import write as write
from gpusos.collection import Collection as Collection
from gpusos.engine.workspace import Plan as Plan
from gpusos.evaluation.comparison import Comparison as Comparison
from gpusos.evaluation.comparison import compare as compare
from gpusos.evaluation.measures import Evaluation as Evaluation
from gpusos.evaluation.measures import evaluate as evaluate
from gpusos.labelling.classifying import classify as classify
from gpusos.labelling.screening import screen as screen
from gpusos.maps.atlas import Atlas as Atlas
from gpusos.maps.clusters import cluster as cluster
from gpusos.maps.layouts import layout as layout
from gpusos.maps.names import cluster_names as cluster_names
from gpusos.maps.writing import write_map as write_map
from gpusos.neighbor_graph import NeighborGraph as NeighborGraph
from gpusos.reading import read as read
from gpusos.results import Explanation as Explanation
from gpusos.results import Neighbors as Neighbors
from gpusos.retrieval.searching import search as search
from gpusos.retrieval.selection import select as select
from gpusos.retrieval.sentences import sentences as sentences
from gpusos.similarity import Similarity as Similarity
from gpusos.similarity import load as load
from gpusos.transformer import NeighborsTransformer as NeighborsTransformer
from gpusos.vectorizers.encoder import Encoder as Encoder
from gpusos.vectorizers.glsa import Glsa as Glsa
from gpusos.vectorizers.lpp import Lpp as Lpp
from gpusos.vectorizers.lsa import Lsa as Lsa
from gpusos.vectorizers.multilevel import Multilevel as Multilevel
from gpusos.vectorizers.tfidf import Tfidf as Tfidf
from gpusos.vectorizers.views import Views as Views

__version__: str
