"""Errors and notes for users, in words that suit both Python and the command line.

A message is given in parts, and each parameter that it mentions is a part of its own:

    raise InputError(Parameter("keep"), " is too large; use ", Parameter("profile", "local"))

Python reads 'keep is too large; use profile="local"', and the command line '--keep is too large; use --profile local'.
A plain `ValueError` or `TypeError` is a bug of ours, and keeps its traceback there.
"""

from collections.abc import Mapping, Sequence
from typing import Self


class Parameter:
    """A mention of a parameter: by name, with a value, or, for the value `...`, as `name=`."""

    def __init__(self, name: str, *value: object) -> None:
        self.name, self.value = name, value

    def __str__(self) -> str:
        if not self.value:
            return self.name
        (value,) = self.value
        return f'{self.name}="{value}"' if isinstance(value, str) else f"{self.name}={'' if value is ... else value}"

    def as_option(self, option: str) -> str:
        (value,) = self.value or (...,)
        return option if value is ... or value is True else f"{option} {'none' if value is None else value}"


class Message(str):
    """A string that remembers its parameters. To add to it, make it a part of another: an f-string forgets them."""

    parts: tuple[str | Parameter, ...]

    def __new__(cls, *parts: str | Parameter | BaseException) -> Self:
        flat: list[str | Parameter] = []
        for part in parts:
            if isinstance(part, BaseException):
                part = part.args[0] if part.args and isinstance(part.args[0], Message) else str(part)
            flat += part.parts if isinstance(part, Message) else [part]
        message = super().__new__(cls, "".join(map(str, flat)))
        message.parts = tuple(flat)
        return message

    def in_options(self, options: Mapping[str, str]) -> str:
        """With each parameter that has an option spelt as that option."""
        return "".join(
            part.as_option(options[part.name]) if isinstance(part, Parameter) and part.name in options else str(part)
            for part in self.parts
        )


class UserError(Exception):
    """The base of the errors that the caller can mend, as opposed to bugs in gpusos.

    Each is also a `ValueError`, `TypeError`, `MemoryError` or `ImportError`.

    Attributes
    ----------
    parameter : str or None
        The parameter to change, if the error names one.

    Examples
    --------
    >>> try:
    ...     gpusos.Similarity(order=7).fit(["red apple", "green apple"])
    ... except gpusos.UserError as error:
    ...     print(error.parameter, isinstance(error, ValueError))
    order True
    """

    def __init__(self, *parts: str | Parameter | BaseException) -> None:
        super().__init__(message := Message(*parts))
        self.parameter = next((part.name for part in message.parts if isinstance(part, Parameter)), None)


class InputError(UserError, ValueError):
    """An argument or a file that cannot be used."""


class InputTypeError(UserError, TypeError):
    """An argument of the wrong kind."""


class MissingPackageError(UserError, ImportError):
    """An optional package is needed, and is not installed."""


class NotFittedError(InputError, AttributeError):
    """A model, a vectorizer or a transformer was used before `fit`.

    It is a `ValueError` and an `AttributeError`, as in scikit-learn.

    Examples
    --------
    >>> try:
    ...     gpusos.Similarity().neighbors()
    ... except gpusos.NotFittedError as error:
    ...     print(error)
    this Similarity is not fitted yet: call fit first
    """


class InputWarning(UserWarning):
    """A note on the input. The command line prints its `Message` with the names of options."""


def not_fitted(estimator: object) -> NotFittedError:
    return NotFittedError(f"this {type(estimator).__name__} is not fitted yet: call fit first")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(items: Sequence[object], most: int = 3) -> str:
    return ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")
