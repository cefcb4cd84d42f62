"""How a PDF stores a page's picture. PDFium tells neither whether it has a mask, nor which of its values is black."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

import pikepdf

# The keys by which some of a picture, or all of it, may be hidden.
MASKS = ("/SMask", "/Mask", "/ImageMask", "/SMaskInData", "/OC")
# In these the least value is black and the greatest white, unless the picture's own ranges invert them.
PLAIN_COLOURS = ("/DeviceGray", "/DeviceRGB", "/CalGray", "/CalRGB", "/ICCBased")
IS_INVERTED = {(0, 1): False, (0, 1) * 3: False, (1, 0): True}


@dataclass(frozen=True)
class Storage:
    is_inverted: bool | None  # None if its values stand for colours in some third way
    parameters: Mapping[str, Any]  # of its last filter


class Streams:
    def __init__(self, file: BinaryIO, resources: ExitStack) -> None:
        self._pages: list[pikepdf.Page] = []
        file.seek(0)
        with suppress(pikepdf.PikepdfError):
            self._pages = list(resources.enter_context(pikepdf.open(file)).pages)

    def storage(self, frame: int) -> Storage | None:
        """None unless the page draws one picture, and that has no mask."""
        try:
            (drawing,) = pikepdf.parse_content_stream(self._pages[frame], "Do")
            entries = self._pages[frame].Resources.XObject[str(drawing.operands[0])]
            if any(entries.get(key) not in (None, False) for key in MASKS):
                return None
            is_plain = _listed(entries.get("/ColorSpace"))[0] in PLAIN_COLOURS
            is_inverted = IS_INVERTED.get(tuple(_listed(entries.get("/Decode")) if "/Decode" in entries else (0, 1)))
            return Storage(is_inverted if is_plain else None, dict(_listed(entries.get("/DecodeParms"))[-1] or {}))
        except (pikepdf.PikepdfError, AttributeError, LookupError, TypeError, ValueError):  # each key may be anything
            return None


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, pikepdf.Array) else [value]
