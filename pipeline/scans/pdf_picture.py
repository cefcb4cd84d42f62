"""A PDF page that is one picture and no more, as most scanners write it. Decoding it is quicker than rendering."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np
import pypdfium2
from PIL.ExifTags import Base as Tag
from PIL.JpegImagePlugin import JpegImageFile, get_sampling
from pypdfium2 import raw
from tifffile import COMPRESSION, PHOTOMETRIC

from pipeline.limits import MAX_PIXELS
from pipeline.scans.base import Grey, load_in_place, turned
from pipeline.scans.strips import Tags, check_not_blanked, decode_group_4, one_page

if TYPE_CHECKING:
    from pipeline.scans.pdf_streams import Storage

# Page sizes are rounded, and rendering rounds them up again.
SLACK_PX = 3
# By Pillow's numbers for them.
SUBSAMPLINGS = {0: (1, 1), 1: (2, 1), 2: (2, 2)}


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
    storage: "Storage"
    turn: int  # quarter turns anticlockwise, with which it fills the page
    size: tuple[int, int]  # that it would be rendered at, before the turn

    @classmethod
    def of(cls, page: pypdfium2.PdfPage, size: tuple[int, int], look_up: Callable[[], "Storage | None"]) -> Self | None:
        parts = visible_parts(page)
        if len(parts) != 1 or raw.FPDFPage_GetAnnotCount(page) or not isinstance(part := parts[0], pypdfium2.PdfImage):
            return None
        clockwise = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        converter, matrix = pypdfium2.PdfPosConv(page, (0, 0, *size, 0)), part.get_matrix()
        corners = np.array([converter.to_bitmap(*matrix.on_point(x, 1 - y)) for x, y in clockwise.tolist()])
        error, turn = min((abs(corners - np.roll(clockwise, turn, 0) * size).max(), turn) for turn in range(4))
        size, (width, height) = (size[1], size[0]) if turn % 2 else size, part.get_px_size()
        fits = error <= SLACK_PX and width * height <= MAX_PIXELS and not raw.FPDFPageObj_HasTransparency(part)
        return cls(part, storage, turn, size) if fits and (storage := look_up()) else None

    def page(self) -> Grey | None:
        """None if it has to be rendered after all."""
        try:
            grey = self._decoded_jpeg() if self._coding == ["DCTDecode"] else self._decoded_otherwise()
        except (OSError, pypdfium2.PdfiumError):
            return None
        return None if grey is None else turned(_sized(grey, *self.size), self.turn)

    def as_tiff(self, page_dpi: float) -> bytes | None:
        """The picture as it is stored, before the turn, if TIFF has its coding."""
        (width, height), data = self.part.get_px_size(), self._data()
        coding = self._jpeg_tags(data) if self._coding == ["DCTDecode"] else self._fax_tags()
        dpi = round(page_dpi * width / self.size[0]), round(page_dpi * height / self.size[1])
        return one_page({**self._size_tags, **coding}, [data], dpi) if coding else None

    @property
    def _coding(self) -> list[str]:
        return list(self.part.get_filters(skip_simple=True))

    @property
    def _size_tags(self) -> Tags:
        width, height = self.part.get_px_size()
        return {Tag.ImageWidth: width, Tag.ImageLength: height, Tag.RowsPerStrip: height}

    def _data(self) -> bytes:
        return bytes(self.part.get_data(decode_simple=True))

    def _jpeg(self, data: bytes) -> JpegImageFile | None:
        """If it shows by itself what it shows in the PDF."""
        try:
            image = JpegImageFile(io.BytesIO(data))
        except (OSError, SyntaxError):
            return None
        is_plain = self.storage.is_inverted is False and image.mode in ("L", "RGB")
        return image if is_plain and image.size == self.part.get_px_size() else None

    def _decoded_jpeg(self) -> Grey | None:
        """No colour is decoded, and no more pixels than it takes."""
        if (image := self._jpeg(self._data())) is None:
            return None
        image.draft("L", (max(1, self.size[0] - SLACK_PX), max(1, self.size[1] - SLACK_PX)))
        return load_in_place(image) if image.mode == "L" else None

    def _decoded_otherwise(self) -> Grey | None:
        if not (coding := self._fax_tags()):
            return self._decoded_by_pdfium()
        data = [self._data()]
        try:
            grey: Grey | None = decode_group_4({**self._size_tags, **coding}, data)
        except (RuntimeError, ValueError):  # PDFium takes five times as long, but gets past more
            grey = self._decoded_by_pdfium()
        if grey is not None:
            check_not_blanked(grey, data)
        return grey

    def _decoded_by_pdfium(self) -> Grey | None:
        bitmap = self.part.get_bitmap()
        if bitmap.mode == "BGR":
            return np.asarray(cv2.cvtColor(bitmap.to_numpy(), cv2.COLOR_BGR2GRAY), np.uint8)
        return np.array(bitmap.to_numpy()) if bitmap.mode == "L" else None

    def _jpeg_tags(self, data: bytes) -> Tags | None:
        if (image := self._jpeg(data)) is None or "progressive" in image.info:
            return None
        sampling = SUBSAMPLINGS.get(get_sampling(image)) if "jfif" in image.info else None
        if image.mode == "RGB" and not sampling:
            return None
        return {
            Tag.Compression: int(COMPRESSION.JPEG),
            Tag.PhotometricInterpretation: int(PHOTOMETRIC.YCBCR if sampling else PHOTOMETRIC.MINISBLACK),
            Tag.SamplesPerPixel: len(image.mode),
            Tag.BitsPerSample: (8,) * len(image.mode),
            Tag.YCbCrSubSampling: sampling,
        }

    def _fax_tags(self) -> Tags | None:
        stated, is_inverted = self.storage.parameters, self.storage.is_inverted
        is_group_4 = self._coding == ["CCITTFaxDecode"] and stated.get("/K", 0) < 0
        has_tiffs_rows = stated.get("/Columns") == self.part.get_px_size()[0] and not stated.get("/EncodedByteAlign")
        if not (is_group_4 and has_tiffs_rows) or is_inverted is None:
            return None
        shows_as_coded = bool(stated.get("/BlackIs1")) == is_inverted
        return {
            Tag.Compression: int(COMPRESSION.CCITTFAX4),
            Tag.PhotometricInterpretation: int(PHOTOMETRIC.MINISWHITE if shows_as_coded else PHOTOMETRIC.MINISBLACK),
            Tag.BitsPerSample: 1,
        }


def _sized(grey: Grey, width: int, height: int) -> Grey:
    down, across = height - grey.shape[0], width - grey.shape[1]
    if max(abs(down), abs(across)) <= SLACK_PX:
        return grey
    method = cv2.INTER_AREA if across < 0 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(grey, (width, height), interpolation=method), np.uint8)
