"""Runs the examples of the manual."""

import doctest
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def run_examples(markdown):
    """Asserts that the examples print what the text says, and returns the names that they define."""
    text = re.sub(r"(?m)^```$", "", markdown)  # a closing fence is not output
    examples = doctest.DocTestParser().get_doctest(text, {}, "manual", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples, clear_globs=False)
    assert attempted > 0
    assert failed == 0
    return examples.globs
