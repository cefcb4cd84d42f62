import numpy as np
import pypdfium2
import pytest

from pipeline.assembly import Page, Position
from pipeline.exam import Box
from pipeline.exhibits.appeal import appeal_pdf
from pipeline.exhibits.pictures import picture
from pipeline.pack import parse_pack
from pipeline.records import Kind, PageRecord, Placement
from tests.packs.test_packs import files

RESULT = {
    "exam": "T",
    "candidate": "<b>7",
    "score": None,
    "final": True,
    "status": "complete",
    "id": "t",
    "revision": 1,
    "versions": {"key": None},
    "faults": [],
}


def test_a_remark_that_is_longer_than_a_page_runs_on():
    pages = pypdfium2.PdfDocument(appeal_pdf(RESULT, parse_pack(files()), [], ["Good 好好好好 " * 400], []))
    text = "".join(page.get_textpage().get_text_range() for page in pages)
    assert (text.count("Good"), "<b>7" in text) == (400, True)


@pytest.mark.parametrize("box", [Box(20, 30, 40, 10), Box(-10, 90, 40, 30), Box(-60, -60, 20, 20), Box(150, 0, 20, 20)])
def test_a_picture_from_a_fine_scan_shows_the_same_place_as_from_a_coarse_one(box):
    def cut(px_per_mm):
        y, x = (np.indices((100 * px_per_mm, 100 * px_per_mm)) + 0.5) / px_per_mm
        scan = (128 + 60 * np.sin(x) + 60 * np.sin(y)).astype(np.uint8)
        record = PageRecord(Kind.FORM, placement=Placement((px_per_mm, 0, 0, 0, px_per_mm, 0, 0, 0, 1)))
        return picture(scan, Page(Position(0, 0), "scan", record, 1), box).astype(int)

    assert abs(cut(23) - cut(10)).mean() < 1
