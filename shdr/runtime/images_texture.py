"""Where the pickles of version 0.1 look for `Texture`."""

from shdr.runtime.images.texture import Texture

__all__ = ["Texture"]
