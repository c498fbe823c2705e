"""The library's messages name its parameters. Whoever typed an option should read of that option."""

import re
from collections.abc import Mapping

_PARTS = re.compile(
    r"""
      (?<!\w) '[^']*' | \w\( .*? \)                         # the user's own values, and calls, stay as they are
    | (?P<aside> \ \( (?: \w+= | --[\w-]+ ) \) )            # the name in the other interface
    | (?<!\S) (?P<set> \w+ ) = (?P<value> "[^"]*" | '[^']*' | [\w.]* ) (?= [\ ,;] | $ )     # profile="local"
    | (?: ^ (?= \w+\ (?:must|is\ a)\ )                      # keep must be
        | (?<=smaller\ ) | (?<=higher\ ) | (?<=lower\ ) | (?<=larger\ )     # choose a smaller k
        | (?<!\S) (?= [a-z]+_ )                             # min_score is no English word
      ) (?P<name> \w+ ) (?= [\ ,;] | $ )
    """,
    re.VERBOSE,
)


def in_options(message: str, spellings: Mapping[str, str]) -> str:
    def reworded(found: re.Match[str]) -> str:
        if found["aside"]:
            return ""
        option = spellings.get(found["set"] or found["name"])
        if option is None:
            return found[0]
        value = (found["value"] or "").strip("\"'")
        return option if value in ("", "True") else f"{option} {'none' if value == 'None' else value}"

    return _PARTS.sub(reworded, message)
