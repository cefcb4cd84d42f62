"""Small forms drawn on the spot, and a desk at which to fill them in and scan them."""

import json
from functools import cache

import cv2
import numpy as np
import pytest

from pipeline.exam import Box
from pipeline.form import prepare
from pipeline.pack import load_pack
from pipeline.page import read_frame
from pipeline.raster import Raster
from pipeline.readers import settle
from pipeline.scans import open_scan
from pipeline.simulator import marks
from pipeline.simulator.glyphs import glyph
from pipeline.simulator.pen import PAPER_PX_PER_MM, Pen
from pipeline.simulator.sample import write_sample_pack
from pipeline.simulator.scanner import scan
from pipeline.simulator.writing import Hand, sign

HAND = Hand(unevenness=0.02, gap=0.28)
PEN = Pen(0.45, 0.9, 0.05)
A4 = (210, 297)


def px(*mm):
    return tuple(round(each * PAPER_PX_PER_MM) for each in mm)


def answer_sheet(title, rows):
    """A bare grid of bubbles with three answer lines and a letter box: no corner marks and no codes."""
    page, fields = np.full(px(*A4)[::-1], 255, np.uint8), []
    cv2.putText(page, title, px(25, 25), cv2.FONT_HERSHEY_SIMPLEX, 2.5, 0, 5, cv2.LINE_AA)
    cv2.putText(page, "Mark one option in each row", px(25, 35), cv2.FONT_HERSHEY_SIMPLEX, 1.6, 0, 3, cv2.LINE_AA)
    for row in range(rows):
        y = 50 + 7 * row
        cv2.putText(page, f"{row + 1}.", px(32, y + 3.8), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 0, 2, cv2.LINE_AA)
        options = [{"label": label, "box": [45 + 8 * column, y, 4.6, 4.6]} for column, label in enumerate("ABCD")]
        for option in options:
            cv2.circle(page, px(*Box(*option["box"]).centre), px(2.3)[0], 0, 2, cv2.LINE_AA)
        fields.append({"id": f"q{row + 1}", "type": "choice", "box": [15, y - 1, 62, 6.6], "options": options})
    for index, name in enumerate(("n1", "n2", "n3")):
        y = 60 + 45 * index
        cv2.putText(page, f"Result {name}:", px(100, y + 10), cv2.FONT_HERSHEY_SIMPLEX, 1.4, 0, 3, cv2.LINE_AA)
        cv2.line(page, px(128, y + 11), px(185, y + 11), 0, 3)
        fields.append({"id": name, "type": "number", "box": [128, y, 57, 13]})
    cv2.rectangle(page, px(128, 210), px(140, 222), 0, 3)
    cv2.putText(page, "Matching letter:", px(95, 218), cv2.FONT_HERSHEY_SIMPLEX, 1.4, 0, 3, cv2.LINE_AA)
    cv2.putText(page, "Do not fold this sheet", px(110, 275), cv2.FONT_HERSHEY_SIMPLEX, 1.6, 0, 3, cv2.LINE_AA)
    return page, [*fields, {"id": "letter", "type": "letter", "box": [128, 210, 12, 12]}]


class Desk:
    """One page of a form, to draw on."""

    def __init__(self, form, page=1, seed=0):
        self.form, self.rng, self.exam = form, np.random.default_rng(seed), form.pack.exam
        self.ink = cv2.bitwise_not(_blank_pages(form)[page - 1])

    def option(self, field, label):
        return next(option.box for option in self.exam.field_by_id[field].options if option.label == label)

    def draw(self, path, pen=PEN):
        pen.draw(self.ink, path, self.rng)

    def fill(self, field, label, pen=PEN):
        self.draw(marks.fill(self.option(field, label), pen, self.rng), pen)

    def cross(self, field, label, reach=0.9):
        self.draw(marks.cross(self.option(field, label), self.rng, reach, 0.05))

    def writing(self, field, text, indent=3, height=6, hand=HAND):
        box = self.exam.field_by_id[field].box
        shapes = [sign(c, self.rng) if c in "-.,/" else hand.shape(glyph(c, 0, self.rng, 0.12), self.rng) for c in text]
        return height * np.vstack(hand.join(shapes, self.rng)) + (box.x + indent, box.y + 3)

    def write(self, field, text, **placing):
        self.draw(self.writing(field, text, **placing))

    def scan(self, severity=0.3, **settings):
        return scan(cv2.bitwise_not(self.ink), self.rng, severity=severity, **settings)

    def read(self, **settings):
        (record,) = read_frame(Raster(self.scan(**settings)), [self.form])
        assert record.placement, record.faults
        return settle(record.readings)


@cache
def _blank_pages(form):
    pages = []
    for name in form.pack.exam.blank:
        with open_scan(_folders[form] / name) as blank:
            pages += [cv2.resize(blank.page(frame), px(*form.pack.exam.page_size)) for frame in range(len(blank))]
    return pages


_folders = {}


def _prepared(folder):
    form = prepare(load_pack(folder))
    _folders[form] = folder
    return form


@pytest.fixture(scope="session")
def desk():
    return Desk


@pytest.fixture(scope="session")
def answer_page():
    return answer_sheet("Answer sheet", 26)[0]


@pytest.fixture(scope="session")
def make_form(tmp_path_factory):
    """Takes pictures of the blank's pages and the keys of exam.json."""

    def make(pages, roster=None, **exam):
        folder = tmp_path_factory.mktemp("pack")
        names = [f"{index}.png" for index in range(len(pages))]
        for name, page in zip(names, pages, strict=True):
            cv2.imwrite(str(folder / name), page)
        (folder / "exam.json").write_text(json.dumps({"format": 1, "id": "X", "blank": names, "page_size": A4} | exam))
        if roster:
            (folder / "roster.csv").write_text("\n".join(["candidate", *roster]))
        return _prepared(folder)

    return make


@pytest.fixture(scope="session")
def sheet_form(make_form):
    """`changes` maps a field's id, or "choice" for all those, to the keys that it gets."""

    def make(titles=("Answer sheet",), changes=None, rows=26, **exam):
        pages, fields, changes = [], [], changes or {}
        for number, title in enumerate(titles, 1):
            page, own = answer_sheet(title, rows)
            pages.append(page)
            for field in own:
                name = field["id"] + "'" * (number - 1)
                fields.append(
                    field | {"id": name, "page": number} | changes.get(field["type"], {}) | changes.get(name, {})
                )
        return make_form(pages, fields=fields, **exam)

    return make


@pytest.fixture(scope="session")
def plain_form(sheet_form):
    return sheet_form()


@pytest.fixture(scope="session")
def booklet_form(tmp_path_factory):
    return cache(lambda **options: _prepared(write_sample_pack(tmp_path_factory.mktemp("booklet"), **options)))
