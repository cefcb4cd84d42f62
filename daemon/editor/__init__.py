"""The zoning editor, as a Flask blueprint. Whoever mounts it decides who may reach it, and where packs go."""

import base64
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import pydantic
from flask import Blueprint, Response, abort, render_template, request
from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import HTTPException

from daemon import pdfium
from daemon.editor.draft import Draft, Json
from pipeline.authoring.blanks import BlankForm, same_shape
from pipeline.authoring.packing import PREVIEW_PDF, Files, zipped
from pipeline.authoring.preview import preview_pdf
from pipeline.authoring.trial import try_paper
from pipeline.authoring.zoning import choices_in, zone
from pipeline.errors import GradeboxError, PackError, ScanError
from pipeline.exam import Box
from pipeline.exhibits.pictures import jpeg
from pipeline.limits import MAX_PACK_BYTES
from pipeline.pack import describe_invalid, read_pack
from pipeline.scans import open_scan
from pipeline.vision.patch import Image

P = ParamSpec("P")
R = TypeVar("R")
Save = Callable[[Files], str]  # stores a pack's files, and says where

# Each holds a whole blank in memory.
OPEN_DRAFTS = 4
# Another site's page cannot add a header to a request without our consent, which is never given.
OWN_HEADER = "X-Gradebox-Editor"
POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"


def _alone(view: Callable[P, R]) -> Callable[P, R]:
    @wraps(view)
    def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        with pdfium.lock:
            return view(*args, **kwargs)

    return locked


class Editor:
    """`save` adds a Save button beside Download. `first` is a draft that the page opens at once."""

    def __init__(self, save: Save | None = None, first: Draft | None = None) -> None:
        self._save, self._first = save, first
        self._drafts = {first.name: first} if first else {}

    def blueprint(self) -> Blueprint:
        pages = Blueprint("editor", __name__, static_folder="static", template_folder="templates")
        pages.add_url_rule("/", "page", self.page)
        pages.add_url_rule("/start", "start", self.start)
        pages.add_url_rule("/drafts", "upload", _alone(self.upload), methods=["POST"])
        pages.add_url_rule("/drafts/<name>/progress", "progress", self.progress)
        pages.add_url_rule("/drafts/<name>/<int:page>.png", "picture", _alone(self.picture))
        views: list[Callable[[str], Json | Response]] = [self.zone, self.options, self.words, self.check]
        for view in (*views, self.trial, self.download, self.save):
            pages.add_url_rule(f"/drafts/<name>/{view.__name__}", view.__name__, _alone(view), methods=["POST"])
        pages.before_request(_guard)
        pages.after_request(_confine)
        for error in (GradeboxError, HTTPException, pydantic.ValidationError):
            pages.register_error_handler(error, _refusal)
        return pages

    def open(self, draft: Draft | None) -> None:
        """Sets what the page opens with from now on."""
        self._first = draft
        if draft:
            self._keep(draft)

    def _keep(self, draft: Draft) -> None:
        self._drafts = dict([*self._drafts.items()][1 - OPEN_DRAFTS :]) | {draft.name: draft}

    def page(self) -> str:
        return render_template("editor.html")

    def start(self) -> Json:
        return {"saves": self._save is not None, "first": self._first and self._first.describe()}

    def upload(self) -> Json:
        """A blank's files, or a pack's zip. With `replaces`, another printing of the blank that is being zoned."""
        files = [(file.filename or "the file", file.read()) for file in request.files.getlist("files")]
        if "replaces" in request.form:
            draft = self._replacement(files, json.loads(request.form["replaces"]))
        elif len(files) == 1 and files[0][1].startswith(b"PK"):
            draft = _unzipped(*files[0])
        else:
            draft = Draft(BlankForm.read(files))
        self._keep(draft)
        return draft.describe()

    def _replacement(self, files: list[tuple[str, bytes]], old: Json) -> Draft:
        found, size = BlankForm.read(files), (float(old["size"][0]), float(old["size"][1]))
        if len(found.pages) != old["pages"] or not same_shape(found.size, size):
            raise PackError(
                f"The zones are for {old['pages']} pages of {size[0]:g} x {size[1]:g} mm, which this is not."
            )
        blank, earlier = BlankForm(found.files, found.pages, size), self._drafts.get(old["draft"])
        return Draft(blank, None, earlier.tables, earlier.is_uploaded) if earlier else Draft(blank)

    def progress(self, name: str) -> Json:
        return {"pages": self._draft(name).pages_zoned}

    def picture(self, name: str, page: int) -> Response:
        picture = self._draft(name, page).picture(page)
        return Response(picture, mimetype="image/png", headers={"Cache-Control": "private, max-age=86400"})

    def zone(self, name: str) -> Json:
        draft, asked = self._draft(name), request.get_json()
        draft.pages_zoned = 0
        found = zone(
            draft.blank,
            asked["id"],
            language=asked["language"],
            progress=lambda page: setattr(draft, "pages_zoned", page),
        )
        return {"exam": found.exam.model_dump(mode="json"), "notes": found.notes}

    def options(self, name: str) -> Json:
        asked = request.get_json()
        blank = self._draft(name, asked["page"]).blank
        return {"fields": choices_in(blank, asked["page"], Box(*asked["box"]), asked["downwards"])}

    def words(self, name: str) -> Json:
        asked = request.get_json()
        words = self._draft(name, asked["page"]).words(asked["page"], Box(*asked["box"]), asked["language"])
        return {"words": [asdict(word) for word in words]}

    def check(self, name: str) -> Json:
        return {"problems": [asdict(problem) for problem in self._draft(name).check(request.get_json())[1]]}

    def trial(self, name: str) -> Json:
        pack = self._draft(name).pack(json.loads(request.files["work"].read()))
        trial = try_paper(pack, _scanned(request.files.getlist("files")))
        return {
            "pictures": {page: _data_url(picture) for page, picture in trial.pictures.items()},
            "readings": {field: asdict(reading) for field, reading in trial.readings.items()},
            "candidate": trial.candidate and asdict(trial.candidate),
            "score": trial.score,
            "remarks": trial.remarks,
        }

    def download(self, name: str) -> Response:
        draft = self._draft(name)
        return Response(zipped({**draft.files(request.get_json()), **draft.tables}), mimetype="application/zip")

    def save(self, name: str) -> Json:
        if self._save is None:
            abort(404, "This editor has nowhere to save to. Download the pack.")
        draft, work = self._draft(name), request.get_json()
        exam, tables = draft.pack(work).exam, draft.tables if draft.is_uploaded else {}
        place = self._save({**draft.files(work), **tables, PREVIEW_PDF: preview_pdf(draft.blank, exam)})
        draft.opened, self._first = {"exam": exam.model_dump(mode="json"), "key": work["key"]}, draft
        return {"place": place}

    def _draft(self, name: str, page: int = 1) -> Draft:
        draft = self._first if self._first and self._first.name == name else None
        if (draft := self._drafts.get(name, draft)) is None:
            abort(404, "The editor no longer has this blank. Choose it again with Replace blank; your zones stay.")
        if not 1 <= page <= len(draft.blank.pages):
            abort(404, f"The blank has no page {page}.")
        return draft


def _unzipped(name: str, content: bytes) -> Draft:
    try:
        return Draft.of(read_pack(io.BytesIO(content)), is_uploaded=True)
    except PackError as error:  # a word processor's own file is a zip too
        raise PackError(f"{name}: {error}. Open a PDF, a picture, or the zip of a pack.") from error


def _scanned(files: list[FileStorage]) -> Iterator[Image]:
    for file in files:
        try:
            with open_scan(io.BytesIO(file.read())) as scan:
                yield from map(scan.page, range(len(scan)))
        except ScanError as error:
            raise ScanError(f"{file.filename}: {error}") from error


def _data_url(picture: Image) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(picture)).decode()


def _guard() -> None:
    request.max_content_length = MAX_PACK_BYTES
    foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if (foreign and request.endpoint != "editor.page") or (
        request.method == "POST" and OWN_HEADER not in request.headers
    ):
        abort(403, "Only the editor's own page may ask for this.")


def _confine(response: Response) -> Response:
    response.headers.update({"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"})
    return response


def _refusal(error: Exception) -> tuple[dict[str, Any], int]:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 400
    return {"error": describe_invalid(error) if isinstance(error, pydantic.ValidationError) else str(error)}, 422
