"""A scan room's bad day: a small exam with every type of field, and a stack with every mishap that needs a person."""

from dataclasses import dataclass

import cv2
import numpy as np

from daemon.trials.stacks import DPI
from pipeline.authoring.description import Description
from pipeline.authoring.packing import pack_files, write_folder
from pipeline.authoring.symbols import qr_code
from pipeline.authoring.typeset import typeset
from pipeline.exam import EssayField
from pipeline.scans.writing import encode_page
from pipeline.simulator.paper import fill_in
from pipeline.simulator.pen import PAPER_PX_PER_MM
from pipeline.simulator.sample import CORE
from pipeline.simulator.scanner import scan
from pipeline.vision.codes import zxing

ESSAY = {"type": "essay", "text": "Explain why ice floats.", "lines": 5, "points": 4}
WORDS = ["water", "expands", "when", "it", "freezes", "so", "ice", "is", "less", "dense", "and", "light"]


@dataclass
class Written:
    candidate: str
    answers: dict
    sheets: list  # before they are scanned

    def scanned(self, *numbers):
        rng = np.random.default_rng(int(self.candidate) + sum(numbers))
        return [encode_page(scan(self.sheets[n - 1], rng, dpi=DPI), DPI) for n in numbers or (1, 2, 3)]


def write_exam(folder):
    """Three pages: the first has the sticker, and the last the essay."""
    questions = [CORE[0], CORE[1] | {"new_page": True}, CORE[3], CORE[4] | {"new_page": True}, CORE[5], ESSAY]
    booklet = typeset(
        Description.model_validate({"id": "SCI", "title": "Science", "serials": False, "question": questions})
    )
    write_folder(folder, pack_files(booklet.exam, [booklet.blank], booklet.key))
    return folder


def write(pack, candidate, *, sticker=True, doubtful=False, essay=True, grey=0):
    paper = fill_in(pack, candidate if sticker is True else sticker, int(candidate), doubtful=doubtful)
    rng = np.random.default_rng(int(candidate))
    lines = [" ".join(rng.permutation(WORDS)[:7]) for _ in range(2)] if essay is True else [essay]
    for field in (field for field in pack.exam.fields if isinstance(field, EssayField) and essay):
        for row, line in enumerate(lines, 1):
            at = round((field.box.x + 4) * PAPER_PX_PER_MM), round((field.box.y + 9 * row - 2) * PAPER_PX_PER_MM)
            cv2.putText(
                paper.pages[field.page - 1], line, at, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 2.2, grey, 3, cv2.LINE_AA
            )
    return Written(candidate, paper.answers, paper.pages)


def miscode(sheet):
    """Gives a page the code of some other exam, so that it is not recognised."""
    left, top, width, height = cv2.boundingRect(zxing(sheet)[0].corners.astype(np.int32))
    code = 255 - 255 * qr_code("OLD/9").astype(np.uint8)
    sheet[top : top + height, left : left + width] = cv2.resize(code, (width, height), interpolation=cv2.INTER_NEAREST)


def crumple(sheet):
    """Leaves the page's code, and nothing else where it belongs."""
    left, top, width, height = cv2.boundingRect(zxing(sheet)[0].corners.astype(np.int32))
    around = np.s_[max(0, top - 40) : top + height + 40, max(0, left - 40) : left + width + 40]
    code = sheet[around].copy()
    sheet[:] = np.roll(sheet[:, ::-1], 500, axis=0)
    sheet[around] = code


def stray_sheet():
    sheet = np.full((2339, 1654), 255, np.uint8)
    for row in range(6):
        cv2.putText(sheet, "Notes for the invigilator", (200, 300 + 150 * row), cv2.FONT_HERSHEY_SIMPLEX, 2.5, 0, 5)
    return encode_page(sheet, DPI)


def bad_day(pack):
    """The people by what befell their paper, and the files that were scanned."""
    people = {
        "doubtful": write(pack, "1000011", doubtful=True),
        "wrong code": write(pack, "1000066"),
        "no sticker": write(pack, "1000022", sticker=None, doubtful=True),
        "page lost": write(pack, "1000033"),
        "wrong sticker": write(pack, "1000055", sticker="1000011"),
        "page late": write(pack, "1000044", essay=False),
    }
    miscode(people["wrong code"].sheets[1])
    fed = {"page lost": (1, 2), "page late": (1, 3)}
    first, *others = (person.scanned(*fed.get(mishap, ())) for mishap, person in people.items())
    stack = [*first, stray_sheet(), *(page for pages in others for page in pages)]
    return people, {"room 1/scan_1.tif": stack, "late/scan_2.tif": people["page late"].scanned(2)}
