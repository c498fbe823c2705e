"""Made-up news, in which people and subjects cross, for the tests that need spaCy's model."""

from importlib.util import find_spec

import pytest

needs_spacy = pytest.mark.skipif(not find_spec("en_core_web_sm"), reason="needs spaCy and its model en_core_web_sm")
NEWS = [
    "Angela Merkel announced a new budget in Berlin. The high taxes angered small firms.",
    "Angela Merkel watched a great match in Berlin. The young striker scored a late goal.",
    "Barack Obama announced a new budget in Chicago. The high taxes angered small firms.",
    "Barack Obama watched a great match in Chicago. The young striker scored a late goal.",
    "The young striker scored a late goal.",
    "",
]
