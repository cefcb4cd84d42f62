"""A PDF page that is one picture and no more, as most scanners write it. Decoding it is quicker than rendering."""

import io
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import pypdfium2
from PIL import Image
from pypdfium2 import raw

from pipeline.limits import MAX_PIXELS
from pipeline.scans.base import Grey, load_in_place, turned

# Page sizes are rounded, and rendering rounds them up again.
SLACK_PX = 3
# PDFium does not tell whether a picture has a mask or is to be inverted. Such a one is a coarse layer or is dark,
# so only a picture with this share of the rendered width, and of this median brightness, is taken for the page.
COARSEST, PAPER = 0.45, 128


def visible_parts(page: pypdfium2.PdfPage) -> list[pypdfium2.PdfObject]:
    """All but the hidden text that a scanner's OCR lays over its picture."""
    return [
        part
        for part in page.get_objects()
        if part.type != raw.FPDF_PAGEOBJ_TEXT
        or raw.FPDFTextObj_GetTextRenderMode(part) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
    ]


@dataclass(frozen=True)
class SolePicture:
    part: pypdfium2.PdfImage
    turn: int  # quarter turns anticlockwise, with which it fills the page
    size: tuple[int, int]  # that it would be rendered at, before the turn

    @classmethod
    def of(cls, page: pypdfium2.PdfPage, size: tuple[int, int]) -> Self | None:
        parts = visible_parts(page)
        if len(parts) != 1 or raw.FPDFPage_GetAnnotCount(page) or not isinstance(part := parts[0], pypdfium2.PdfImage):
            return None
        clockwise = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        converter, matrix = pypdfium2.PdfPosConv(page, (0, 0, *size, 0)), part.get_matrix()
        corners = np.array([converter.to_bitmap(*matrix.on_point(x, 1 - y)) for x, y in clockwise.tolist()])
        error, turn = min((abs(corners - np.roll(clockwise, turn, 0) * size).max(), turn) for turn in range(4))
        size, (width, height) = (size[1], size[0]) if turn % 2 else size, part.get_px_size()
        fits = error <= SLACK_PX and width >= COARSEST * size[0] and width * height <= MAX_PIXELS
        return cls(part, turn, size) if fits else None

    def page(self) -> Grey | None:
        """None if it has to be rendered after all."""
        grey = self._decoded(self.size)
        return None if grey is None else turned(_sized(grey, *self.size), self.turn)

    def jpeg(self) -> bytes | None:
        """The page as it is stored, if that is an upright JPEG."""
        return self._data() if self._is_jpeg and not self.turn and self._decoded((1, 1)) is not None else None

    @property
    def _is_jpeg(self) -> bool:
        return bool(self.part.get_filters(skip_simple=True) == ["DCTDecode"])

    def _data(self) -> bytes:
        return bytes(self.part.get_data(decode_simple=True))

    def _decoded(self, least: tuple[int, int]) -> Grey | None:
        """Of a JPEG, no colour is decoded, and no more pixels than it takes."""
        try:
            if self._is_jpeg:
                image = Image.open(io.BytesIO(self._data()), formats=["JPEG"])
                is_as_stated = image.size == self.part.get_px_size()
                image.draft("L", (max(1, least[0] - SLACK_PX), max(1, least[1] - SLACK_PX)))
                grey = load_in_place(image) if is_as_stated and image.mode == "L" else None
            else:
                bitmap = self.part.get_bitmap()
                grey = np.array(bitmap.to_numpy()) if bitmap.mode == "L" else None
        except (OSError, SyntaxError, pypdfium2.PdfiumError):
            return None
        return grey if grey is not None and np.median(grey[:: 1 + len(grey) // 100, ::7]) > PAPER else None


def _sized(grey: Grey, width: int, height: int) -> Grey:
    down, across = height - grey.shape[0], width - grey.shape[1]
    if min(down, across) >= 0 and max(down, across) <= SLACK_PX:
        return np.pad(grey, ((0, down), (0, across)), "edge")
    method = cv2.INTER_AREA if across < 0 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(grey, (width, height), interpolation=method), np.uint8)
