"""Sets text in the fonts that this machine has."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from pipeline.errors import MissingLibraryError
from pipeline.exam import Box
from pipeline.simulator.pen import PAPER_PX_PER_MM
from pipeline.vision.patch import Image

FONTS = Path("/usr/share/fonts")
FAMILIES = ("DejaVuS*.ttf", "Liberation*.ttf", "Nimbus*.otf", "P052*.otf", "C059*.otf", "URW*.otf")


def write(
    paper: Image, text: str, at: tuple[float, float], font: int, size: float, anchor: str = "ls", tone: int = 255
) -> Box:
    """Prints text `size` mm to the em, and returns the box round its ink. `anchor` is as in Pillow."""
    ink, (dx, dy) = _render(text, font % len(_fonts()), round(size * PAPER_PX_PER_MM), anchor)
    left, top = round(at[0] * PAPER_PX_PER_MM) + dx, round(at[1] * PAPER_PX_PER_MM) + dy
    area = paper[top : top + ink.shape[0], left : left + ink.shape[1]]
    np.maximum(area, np.minimum(ink[: area.shape[0], : area.shape[1]], tone), out=area)
    return Box(*(value / PAPER_PX_PER_MM for value in (left, top, ink.shape[1], ink.shape[0])))


@lru_cache(maxsize=50_000)
def _render(text: str, font: int, size: int, anchor: str) -> tuple[Image, tuple[int, int]]:
    face = _face(font, size)
    left, top, right, bottom = map(int, face.getbbox(text, anchor=anchor))
    picture = PIL.Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(picture).text((-left, -top), text, 255, face, anchor)
    return np.asarray(picture), (left, top)


@cache
def _face(font: int, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_fonts()[font], size, layout_engine=ImageFont.Layout.BASIC)


@cache
def _fonts() -> list[Path]:
    found = sorted(path for family in FAMILIES for path in FONTS.rglob(family))
    if not found:
        raise MissingLibraryError("A font", "fonts-dejavu fonts-liberation fonts-urw-base35")
    # Exams are mostly set upright and regular.
    plain = [path for path in found if not any(style in path.stem for style in ("Bold", "Italic", "Oblique", "Demi"))]
    return found + 3 * plain
