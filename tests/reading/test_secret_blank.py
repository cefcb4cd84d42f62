import numpy as np
import pypdfium2
import pytest

from pipeline.exam import UnderlineField
from pipeline.page import read_frame
from pipeline.raster import Raster
from pipeline.readers import settle
from pipeline.simulator.paper import fill_in
from pipeline.simulator.scanner import scan


def without_text(pdf):
    for page in pypdfium2.PdfDocument(pdf):
        for text in list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT])):
            page.remove_obj(text)
        page.gen_content()
        yield np.array(page.render(scale=300 / 72, grayscale=True).to_numpy())


@pytest.mark.parametrize("seed", [0, 3])
def test_a_blank_without_its_text_reads_all_but_the_underlines(booklet_form, make_form, seed):
    pack = booklet_form(seed=seed).pack
    exam = pack.exam.model_dump(mode="json", exclude={"blank"}, exclude_defaults=True)
    form = make_form(list(without_text(pack.blanks[0])), **exam)
    paper, rng = fill_in(pack, "0012345", seed=5), np.random.default_rng(0)
    records = [read_frame(Raster(scan(page, rng)), [form])[0] for page in paper.pages]
    readings = settle({name: reading for record in records for name, reading in record.readings.items()})
    waiting = {field.id for field in pack.exam.fields if isinstance(field, UnderlineField)}
    assert waiting and {name for name, reading in readings.items() if reading.review} == waiting
    assert {name for name, reading in readings.items() if reading.value != paper.answers[name]} <= waiting
