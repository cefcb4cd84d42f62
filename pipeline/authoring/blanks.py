"""A blank form that has no pack yet: its files, the size of its pages, and their pictures."""

import io
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Self

import cv2
import pydantic
import pypdfium2

from pipeline.errors import PackError, ScanError
from pipeline.exam import LARGEST_PAGE_MM, MM_PER_INCH, SMALLEST_PAGE_MM, Exam
from pipeline.limits import MAX_PACK_BYTES, MAX_PACK_PAGES
from pipeline.pack import Pack
from pipeline.scans import open_scan
from pipeline.vision.patch import Image

# A4, Letter and Legal come first: a picture without a credible resolution is taken for the one of its shape.
COMMON_PAPERS = ((210.0, 297.0), (215.9, 279.4), (215.9, 355.6))
PAPERS = (*COMMON_PAPERS, (148.0, 210.0), (297.0, 420.0), (279.4, 431.8))
# Scanners crop a little. A4 and Letter differ in shape by 9%.
SAME_SIZE = 0.025
# 72 and 96 dpi are what programs write when they do not know.
LEAST_CREDIBLE_DPI, USUAL_DPI = 100, 300
# Enough to measure a PDF's page to a tenth of a millimetre.
MEASURING_DPI = 254
SUFFIXES = {b"\xff\xd8": "jpg", b"\x89P": "png", b"II": "tif", b"MM": "tif"}

Size = tuple[float, float]


@dataclass(frozen=True)
class BlankForm:
    files: tuple[bytes, ...] = field(repr=False)
    pages: tuple[tuple[int, int], ...]  # the file and the frame of each
    size: Size

    @classmethod
    def read(cls, files: Iterable[tuple[str, bytes]], size: Size | None = None) -> Self:
        """`files` are names, used only in messages, with contents."""
        contents: list[bytes] = []
        pages: list[tuple[int, int]] = []
        first: Size | None = None
        for name, content in files:
            try:
                sizes = _page_sizes(content, MAX_PACK_PAGES - len(pages))
            except ScanError as error:
                raise PackError(f"{name}: {error}") from error
            first = first or sizes[0]
            for frame, other in enumerate(sizes):
                if not same_shape(first, other):
                    raise PackError(f"{name}: page {frame + 1} is {_words(other)}, but the first is {_words(first)}")
                pages.append((len(contents), frame))
            contents.append(content)
        if first is None:
            raise PackError("no blank form was given")
        if sum(map(len, contents)) > MAX_PACK_BYTES:
            raise PackError(f"the blank is larger than {MAX_PACK_BYTES >> 20} MiB; scan it in grey at 300 dpi")
        size = size or first
        if not SMALLEST_PAGE_MM <= min(size) <= max(size) <= LARGEST_PAGE_MM:
            raise PackError(f"a page of {_words(size)} is not between {SMALLEST_PAGE_MM} and {LARGEST_PAGE_MM} mm")
        return cls(tuple(contents), tuple(pages), size)

    @classmethod
    def of(cls, pack: Pack) -> Self:
        return cls.read(zip(pack.exam.blank, pack.blanks, strict=True), pack.exam.page_size)

    @property
    def names(self) -> tuple[str, ...]:
        """What the files are called in a pack."""
        numbers = [""] if len(self.files) == 1 else [f"-{index + 1}" for index in range(len(self.files))]
        suffixes = [SUFFIXES.get(content[:2], "pdf") for content in self.files]
        return tuple(f"blank{number}.{suffix}" for number, suffix in zip(numbers, suffixes, strict=True))

    def grey(self, page: int, px_per_mm: float) -> Image:
        file, frame = self.pages[page - 1]
        with open_scan(io.BytesIO(self.files[file]), dpi=px_per_mm * MM_PER_INCH) as scan:
            picture = scan.page(frame)
        pixels = round(self.size[0] * px_per_mm), round(self.size[1] * px_per_mm)
        return cv2.resize(
            picture, pixels, interpolation=cv2.INTER_AREA if len(picture) > pixels[1] else cv2.INTER_CUBIC
        )

    def is_typed(self, page: int) -> bool:
        """Whether a page has visible text of its own, unlike a scan with or without a hidden layer from OCR."""
        file, frame = self.pages[page - 1]
        if not self.names[file].endswith(".pdf"):
            return False
        with closing(pypdfium2.PdfDocument(self.files[file])) as document:
            texts = document[frame].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT])
            modes = {pypdfium2.raw.FPDFTextObj_GetTextRenderMode(text) for text in texts}
        return bool(modes) and pypdfium2.raw.FPDF_TEXTRENDERMODE_INVISIBLE not in modes

    def as_pack(self, language: str) -> Pack:
        """A pack with no fields, through which the printed words can be read."""
        try:
            exam = Exam(format=1, id="blank", language=language, blank=self.names, page_size=self.size, fields=())
        except pydantic.ValidationError as error:
            raise PackError(f"language: {language!r} is not a name of Tesseract's, such as eng or srp+eng") from error
        return Pack(exam, self.files, len(self.pages), version="")


def _page_sizes(content: bytes, room: int) -> list[Size]:
    sizes = []
    with open_scan(io.BytesIO(content), dpi=MEASURING_DPI) as scan:
        if len(scan) > room:
            raise ScanError(f"a blank may have at most {MAX_PACK_PAGES} pages")
        for frame in range(len(scan)):
            (height, width), dpi = scan.page(frame).shape, scan.encoding(frame).dpi
            sizes.append(_paper_size(width, height, max(dpi) if dpi else 0))
    return sizes


def _paper_size(width: int, height: int, dpi: float) -> Size:
    def turned(papers: Sequence[Size]) -> list[Size]:
        return [paper if width <= height else (paper[1], paper[0]) for paper in papers]

    step = MM_PER_INCH / (dpi if dpi >= LEAST_CREDIBLE_DPI else USUAL_DPI)
    stated = round(width * step, 1), round(height * step, 1)
    if dpi >= LEAST_CREDIBLE_DPI and max(stated) < LARGEST_PAGE_MM - 1:
        papers = [paper for paper in turned(PAPERS) if abs(paper[0] / stated[0] - 1) < SAME_SIZE]
    else:
        papers = turned(COMMON_PAPERS)
    return next((paper for paper in papers if same_shape(paper, stated)), stated)


def same_shape(one: Size, other: Size) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) < SAME_SIZE


def _words(size: Size) -> str:
    return f"{size[0]:g} x {size[1]:g} mm"
