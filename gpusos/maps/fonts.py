"""The installed fonts that a picture's words need."""

from contextlib import suppress

_OWN = "DejaVu Sans"  # it comes with Matplotlib


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Families that together have the characters of a text, and the characters that no installed font has."""
    from matplotlib import font_manager
    from matplotlib.ft2font import FT2Font

    def lacks(font: FT2Font, characters: set[str]) -> set[str]:
        return {each for each in characters if not font.get_char_index(ord(each))}

    own = FT2Font(font_manager.findfont(font_manager.FontProperties(family=_OWN)))
    families, missing = [_OWN], lacks(own, {each for each in text if each.isprintable()})
    # Not Matplotlib's own list, which lacks the fonts that were installed after its first use.
    files = font_manager.findSystemFonts() if missing else []
    for file in sorted(files, key=lambda file: ("sans" not in file.lower(), "regular" not in file.lower(), file)):
        with suppress(OSError, RuntimeError):  # one that cannot be read or scaled, such as coloured emoji
            if (left := lacks(font := FT2Font(file), missing)) != missing:
                font_manager.fontManager.addfont(file)
                families, missing = [*families, font.family_name], left
        if not missing:
            break
    return families, missing
