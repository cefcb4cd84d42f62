"""Draws a pack's zones over its blank, for a person to check."""

import io

import PIL.Image
from PIL import ImageDraw, ImageFont

from pipeline.authoring.blanks import BlankForm
from pipeline.authoring.sheet import Jpeg, Sheet
from pipeline.exam import Box, ChoiceField, Exam

PX_PER_MM = 6
COLOURS = {
    "choice": (23, 100, 214),
    "underline": (142, 60, 200),
    "number": (10, 135, 80),
    "letter": (205, 105, 0),
    "essay": (100, 110, 125),
    "sticker": (200, 40, 90),
}
TINT = 28


def preview_pdf(blank: BlankForm, exam: Exam) -> bytes:
    sheet = Sheet(blank.size, exam.id)
    for page in range(1, len(blank.pages) + 1):
        preview_page(blank, exam, page).save(jpeg := io.BytesIO(), "JPEG", quality=85)
        sheet.picture(Jpeg(jpeg.getvalue()), Box(0, 0, *blank.size))
        sheet.end_page()
    return sheet.pdf()


def preview_page(blank: BlankForm, exam: Exam, page: int) -> PIL.Image.Image:
    picture = PIL.Image.fromarray(blank.grey(page, PX_PER_MM)).convert("RGB")
    draw, font = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(2.2 * PX_PER_MM)

    def mark(box: Box, name: str, kind: str) -> None:
        draw.rectangle(_corners(box), (*COLOURS[kind], TINT), COLOURS[kind], 2)
        _, y, right, _ = _corners(box)
        tag = draw.textbbox((right + 2, y), name, font)
        draw.rectangle((tag[0] - 2, y, tag[2] + 2, tag[3] + 2), COLOURS[kind])
        draw.text((right + 2, y), name, "white", font)

    if exam.sticker and exam.sticker.page == page:
        mark(exam.sticker.box, "sticker", "sticker")
    for field in (field for field in exam.fields if field.page == page):
        several = isinstance(field, ChoiceField) and field.select == "many"
        mark(field.box, field.id + " (many)" * several, field.type)
        for option in field.options if isinstance(field, ChoiceField) else ():
            draw.rectangle(_corners(option.box), (255, 255, 255, 170), COLOURS["choice"])
            x, y = option.box.centre
            draw.text((x * PX_PER_MM, y * PX_PER_MM), option.label, COLOURS["choice"], font, "mm")
    return picture


def _corners(box: Box) -> tuple[float, float, float, float]:
    return box.x * PX_PER_MM, box.y * PX_PER_MM, (box.x + box.width) * PX_PER_MM, (box.y + box.height) * PX_PER_MM
