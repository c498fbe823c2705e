"""argparse's parser, with a short and a full help, and errors that suggest a fix."""

from argparse import SUPPRESS, Action, ArgumentParser
from collections.abc import Container, Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

from gpusos.base.printing import inert

_COMMAND_OF_FUNCTION = {"select": "summarize", "layout": "map", "cluster": "map", "evaluate": "compare"}


class Parser(ArgumentParser):
    """With errors of one line that say what was probably meant."""

    specialist: Sequence[Action] = ()

    def shorten_help(self, options: Container[str]) -> None:
        """Those of its options are then listed only by --help-all."""
        self.specialist = [action for name, action in self._option_string_actions.items() if name in options]
        if self.specialist:
            self.add_argument(
                "--help-all", action=_HelpAll, nargs=0, default=SUPPRESS, help="list the rarer options too"
            )

    def format_help(self) -> str:
        """argparse has no other way to leave out an option than to take its help away."""
        texts = [action.help for action in self.specialist]
        for action in self.specialist:
            action.help = SUPPRESS
        shown = super().format_help()
        for action, text in zip(self.specialist, texts, strict=True):
            action.help = text
        return shown

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gpusos: error: {inert(message)} (see '{self.prog} --help')\n")

    def refuse(self, word: str) -> NoReturn:
        """Ends with an error on a word that was left over."""
        if not word.startswith("-"):
            self.error(f"{word!r} belongs to no option; put quotes around several words, and the inputs side by side")
        option = word.partition("=")[0]
        self.error(f"there is no option {option}{_guess(option, self._option_string_actions)}")

    def spellings(self) -> dict[str, str]:
        """`min_score` is `--min-score`. An option's second name leads to its first: `client` to `--scheduler`."""
        return {
            name.lstrip("-").replace("-", "_"): action.option_strings[0]
            for name, action in self._option_string_actions.items()
        }

    def _check_value(self, action: Action, value: Any) -> None:
        if action.dest == "command" and value not in (commands := action.choices or ()):
            if Path(value).exists():
                self.error(f"a command must come first, as in 'gpusos neighbors {value}'")
            self.error(f"there is no command {value!r}{_guess(_COMMAND_OF_FUNCTION.get(value, value), commands)}")
        super()._check_value(action, value)


class _HelpAll(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        print(ArgumentParser.format_help(parser), end="")
        parser.exit()


def _guess(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word, known, n=1, cutoff=0.75)
    return f"; did you mean {close[0]}?" if close else ""
