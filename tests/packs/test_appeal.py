import pypdfium2

from pipeline.exhibits.appeal import appeal_pdf
from pipeline.pack import parse_pack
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
