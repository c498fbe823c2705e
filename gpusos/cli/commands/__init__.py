"""Each command is a function `run_NAME(args)`, in a module that loads only what that command needs."""

from argparse import Namespace
from importlib import import_module

# The other commands are in the modules of their own names.
_MODULES = {
    **dict.fromkeys(("neighbors", "pairs", "matrix", "index"), "scores"),
    "dedupe": "duplicates",
    "summarize": "search",
}


def run(args: Namespace) -> None:
    module = import_module(f"{__name__}.{_MODULES.get(args.command, args.command)}")
    getattr(module, f"run_{args.command}")(args)
