"""Draws on PDF pages in millimetres from the top-left corner, as packs measure."""

import io

import numpy as np
from reportlab import rl_config
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph

from pipeline.exam import Box
from pipeline.vision.patch import Image

# Thinner lines break up in a 200 dpi black-and-white scan.
LINE_MM = 0.25


def new_canvas(file: io.BytesIO, points: tuple[float, float], title: str, dated: bool = False) -> Canvas:
    """Undated, the same description gives the same bytes, and so the same pack version."""
    rl_config.useA85 = 0  # spelling every stream in ASCII would take most of the time
    canvas = Canvas(file, points, invariant=not dated)
    canvas.setTitle(title)
    return canvas


class Jpeg(ImageReader):
    """ReportLab embeds a JPEG as it is, but would decode it just to name it, and keep the pixels."""

    def __init__(self, content: bytes) -> None:
        super().__init__(io.BytesIO(content))
        self._content, self._dataA = content, None

    def getRGBData(self) -> bytes:
        return self._content


def height_of(paragraph: Paragraph, width: float) -> float:
    return float(paragraph.wrap(width * mm, 1e9)[1] / mm)


class Sheet:
    def __init__(self, size: tuple[float, float], title: str = "") -> None:
        self.width, self.height = size
        self._file = io.BytesIO()
        self._canvas = new_canvas(self._file, (self.width * mm, self.height * mm), title)
        self._canvas.setViewerPreference("PrintScaling", "None")

    @property
    def page(self) -> int:
        return self._canvas.getPageNumber()

    def end_page(self) -> None:
        self._canvas.showPage()

    def pdf(self) -> bytes:
        self._canvas.save()
        return self._file.getvalue()

    def text(self, paragraph: Paragraph, x: float, top: float, width: float) -> None:
        self._canvas.setFillGray(0)
        paragraph.drawOn(self._canvas, x * mm, (self.height - top - height_of(paragraph, width)) * mm)

    def text_in(self, paragraph: Paragraph, box: Box) -> None:
        """Text whose capitals are midway between the top and the bottom of the box."""
        style = paragraph.style
        slack = (style.leading - 1.28 * style.fontSize) / mm  # a line's spare room is all below its letters
        self.text(paragraph, box.x, box.y + (box.height - height_of(paragraph, box.width) + slack) / 2, box.width)

    def line(self, left: float, right: float, y: float, weight: float = LINE_MM) -> None:
        self.block(Box(left, y - weight / 2, right - left, weight))

    def block(self, box: Box, grey: float = 0) -> None:
        self._canvas.setFillGray(grey)
        self._canvas.rect(*self._points(box), stroke=0, fill=1)

    def outline(self, box: Box, weight: float = LINE_MM, radius: float = 0) -> None:
        """A rectangle with rounded corners; at half its width they make it a circle."""
        self._canvas.setLineWidth(weight * mm)
        x, y, width, height = self._points(box)
        if 2 * radius >= box.width:
            self._canvas.ellipse(x, y, x + width, y + height)
        elif radius:
            self._canvas.roundRect(x, y, width, height, radius * mm)
        else:
            self._canvas.rect(x, y, width, height)

    def picture(self, picture: ImageReader, box: Box) -> None:
        self._canvas.drawImage(picture, *self._points(box), mask="auto")

    def modules(self, modules: Image, box: Box) -> None:
        """A barcode, as one filled path so that no seams show between its dots."""
        (rows, columns), (x, y, width, height) = modules.shape, self._points(box)
        edges = np.argwhere(np.diff(modules, prepend=False, append=False)).reshape(-1, 4).tolist()
        self._canvas.saveState()
        self._canvas.transform(width / columns, 0, 0, -height / rows, x, y + height)
        # In PDF's own words and in whole modules, since ReportLab takes far longer to write as many fractions.
        path = " ".join(f"{left} {row} {right - left} 1 re" for row, left, _, right in edges)
        self._canvas.addLiteral(f"0 g {path} f")
        self._canvas.restoreState()

    def _points(self, box: Box) -> tuple[float, float, float, float]:
        return box.x * mm, (self.height - box.y - box.height) * mm, box.width * mm, box.height * mm
