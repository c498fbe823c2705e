"""The command that is running, as a page or a report records it."""

import shlex
from argparse import Namespace

from gpusos.cli.arguments import build_parser
from gpusos.provenance import without_folders

_WITHOUT_EFFECT = ("quiet", "plan", "device", "threads", "memory", "checkpoint", "client")


def command_line(args: Namespace) -> str:
    """Without folders, and without the options that tell of the user's machine and leave the result alone."""
    words = ["gpusos", args.command]
    actions = build_parser()[1][args.command]._actions
    for action in sorted(actions, key=lambda action: bool(action.option_strings)):
        value = args.as_given.get(action.dest, action.default)
        if value == action.default or action.dest in _WITHOUT_EFFECT:
            continue
        for each in value if isinstance(value, list) else [value]:
            words += action.option_strings[:1]
            if action.nargs != 0:
                words.append(_spelt(each))
    return shlex.join(words)


def _spelt(value: object) -> str:
    if isinstance(value, tuple):  # a kind and its weight
        return ":".join(_spelt(part) for part in value if part is not None)
    return "none" if value is None else without_folders(value)
