"""What fitting leaves behind, on the host: what a folder or a pickle holds."""

from dataclasses import dataclass

import pyarrow as pa

from gpusos.collection import Collection
from gpusos.engine.state import State
from gpusos.intake.intake import Intake


@dataclass(frozen=True)
class Snapshot:
    state: State
    intake: Intake
    collection: Collection | None  # if one was fitted
    texts: pa.ChunkedArray | None  # if texts were fitted without a collection
