"""The explorer: a map as one HTML file that needs no network."""

from gpusos.maps.explorer.page import write_page

__all__ = ["write_page"]
