"""Serves pictures of pages and answers. Only frames that a worker has decoded without harm are decoded here."""

import threading
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path

from flask import Blueprint, Response, abort, request

from daemon import pdfium
from daemon.reading import UNDECODED
from daemon.store import scans
from daemon.web import site
from pipeline import pictures
from pipeline.assembly import Page, Position
from pipeline.exam import Box
from pipeline.scans import Scan, open_scan
from pipeline.scans.pdf import PdfScan
from pipeline.vision.patch import Image

WIDTHS = {"thumb": 360, "page": 1400}
# A page at 300 dpi takes 9 MB.
FRAMES_KEPT = 4

pages = Blueprint("pictures", __name__)

_one_at_a_time = threading.Lock()  # which also leaves the other cores to grading
_open: dict[Path, Scan] = {}


@pages.get("/tests/<test>/page.jpg")
def page(test: str) -> Response:
    paper = site.paper(test)
    found = next((page for page in paper.pages if token(page) == request.args["at"]), None) or abort(404)
    exam, view = found.record.exam and site.pack(found.record.exam).exam, request.args.get("view", "page")
    box = (pictures.candidate_area if view == "candidate" else pictures.page_area)(exam) if exam else None
    return _served(pictures.narrowed(cut(found, box), WIDTHS.get(view, WIDTHS["page"])))


@pages.get("/tests/<test>/answer.jpg")
def answer(test: str) -> Response:
    paper = site.paper(test)
    field = site.field(paper.exam, request.args["field"])
    box = (pictures.answer_area if "tight" in request.args else pictures.field_area)(field)
    return _served(pictures.narrowed(cut(paper.page(field.page) or abort(404), box), WIDTHS["page"]))


@pages.app_template_filter()
def token(page: Page) -> str:
    """Names a page in a form or an address."""
    return "-".join(map(str, page.position))


@pages.app_template_test()
def pictured(page: Page) -> bool:
    return UNDECODED.isdisjoint(fault.code for fault in page.record.faults)


def cut(page: Page, box: Box | None) -> Image:
    if not pictured(page):
        abort(404, "There is no picture of this page.")
    return pictures.picture(_frame(_file_of(page.position), page.position.frame), page, box)


def _file_of(position: Position) -> Path:
    return site.box().folder.scan(scans.get(site.db(), position.scan).sha256 or "")


@lru_cache(maxsize=FRAMES_KEPT)
def _frame(path: Path, frame: int) -> Image:
    """The latest file stays open, since opening one walks all its pages."""
    with _one_at_a_time:
        if path not in _open:
            with pdfium.lock:
                while _open:
                    _open.popitem()[1].close()
                _open[path] = open_scan(path)
        with pdfium.lock if isinstance(_open[path], PdfScan) else nullcontext():
            return _open[path].page(frame)


def _served(image: Image) -> Response:
    return Response(pictures.jpeg(image), mimetype="image/jpeg")
