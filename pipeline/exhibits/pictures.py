"""Pictures for people, cut from a scan when they are asked for."""

import cv2
import numpy as np

from pipeline.assembly import Page
from pipeline.exam import Box, ChoiceField, Exam, Field
from pipeline.records import Placement
from pipeline.scans.base import upright
from pipeline.vision.patch import Image
from pipeline.vision.placement import locate

# About 200 dpi: handwriting stays sharp when a box fills half a screen.
PX_PER_MM = 8
# The placement is worked out once in so many pixels, and is taken as straight between.
CELL_PX = 24
# Rings, tails and corrections lie just outside a box.
MARGIN_MM = 3
# Enough above the options to show the line of the question whole.
QUESTION_MM = 4
# A sticker is stuck by hand.
STICKER_MARGIN_MM = 10
JPEG_QUALITY = 82


def picture(scan: Image, page: Page, box: Box | None, px_per_mm: float = PX_PER_MM) -> Image:
    """A box of the blank, as the scan shows it. Of a page that fits no blank there is only the whole."""
    if box and page.record.placement:
        return _straightened(scan, page.record.placement, box, px_per_mm)
    return np.ascontiguousarray(upright(scan, page.record.turn, page.position.half if page.spread else None))


def narrowed(image: Image, width: int) -> Image:
    size = width, max(1, round(image.shape[0] * width / image.shape[1]))
    return image if image.shape[1] <= width else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def png(image: Image) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def page_area(exam: Exam) -> Box:
    return Box(0, 0, *exam.page_size)


def field_area(field: Field) -> Box:
    x, y, width, height = Box.around([field.box, answer_area(field)]).grown(MARGIN_MM)
    above = QUESTION_MM if isinstance(field, ChoiceField) else 0
    return Box(x, y - above, width, height + above)


def answer_area(field: Field) -> Box:
    return Box.around(field.answer_boxes).grown(MARGIN_MM)


def question_areas(exam: Exam, page: int) -> dict[str, Box]:
    fields = [(field.question_id, field) for field in exam.fields if field.page == page]
    return {name: Box.around(field_area(field) for own, field in fields if own == name) for name, _ in fields}


def candidate_area(exam: Exam) -> Box:
    """On the cover."""
    if exam.sticker:
        return exam.sticker.box.grown(STICKER_MARGIN_MM)
    fields = [exam.field_by_id[name] for name in exam.candidate.fields] if exam.candidate else []
    return Box.around([field_area(field) for field in fields if field.page == exam.cover] or [page_area(exam)])


def _straightened(scan: Image, placement: Placement, box: Box, px_per_mm: float) -> Image:
    width, height = (max(1, round(side * px_per_mm)) for side in box[2:])
    # Enlarging is flat at the edges, so the cells reach one further on each side.
    across, down = (
        start + (np.arange(-1, pixels // CELL_PX + 2) + 0.5) * CELL_PX / px_per_mm
        for start, pixels in ((box.x, width), (box.y, height))
    )
    nodes = locate(placement, np.dstack(np.meshgrid(across, down)).reshape(-1, 2)).reshape(len(down), len(across), 2)
    # Skipping pixels would break up thin strokes, so the part of a fine scan that is needed is shrunk first.
    scale = min(1.0, 1.5 * CELL_PX / float(np.linalg.norm(nodes[0, 1] - nodes[0, 0])))
    if scale < 1:
        left, top = nodes.min(axis=(0, 1)).clip(0, np.subtract(scan.shape[::-1], CELL_PX)).astype(int)
        right, bottom = nodes.max(axis=(0, 1)).clip((left + CELL_PX, top + CELL_PX), None).astype(int)
        scan = cv2.resize(scan[top:bottom, left:right], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        nodes = nodes - (left, top)
    pixels = cv2.resize((nodes * scale - 0.5).astype(np.float32), None, fx=CELL_PX, fy=CELL_PX)
    inner = pixels[CELL_PX : CELL_PX + height, CELL_PX : CELL_PX + width]
    return cv2.remap(scan, inner, None, cv2.INTER_LINEAR, borderValue=255)
