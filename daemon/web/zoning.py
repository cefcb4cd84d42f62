"""Mounts the zoning editor for admins, and takes in the packs that it saves or that are uploaded."""

import hashlib
import io
import re

from flask import Blueprint, Flask, flash, redirect, request, url_for
from werkzeug import Response

from daemon import access, pdfium
from daemon.desk import RefusedError, exams
from daemon.disk import write_private
from daemon.editor import Editor
from daemon.editor.draft import Draft
from daemon.web import site
from pipeline.authoring.packing import KEY_CSV, Files, zipped
from pipeline.errors import PackError
from pipeline.form import prepare
from pipeline.pack import TABLES, parse_pack, read_pack


def mount(app: Flask) -> None:
    editor, doors = Editor(take_pack), Blueprint("zoning", __name__)

    @doors.post("/exams/edit")
    def edit() -> Response:
        with pdfium.lock:
            editor.open(Draft.of(site.pack(request.form["exam"])) if "exam" in request.form else None)
        return redirect(url_for("editor.page"), 303)

    doors.add_url_rule("/exams/add", "add", _add, methods=["POST"])
    for blueprint, prefix in ((editor.blueprint(), "/editor"), (doors, "")):
        blueprint.before_request(access.require_admin)
        app.register_blueprint(blueprint, url_prefix=prefix)


def _add() -> Response:
    file = request.files["file"]
    try:
        with pdfium.lock:
            flash(f"Saved in {take_pack(read_pack(io.BytesIO(file.read())).files)}.", "news")
    except PackError as error:
        raise RefusedError(f"{file.filename}: {error}.") from error
    return redirect(url_for("exams.index"), 303)


def take_pack(files: Files) -> str:
    """A pack of a loaded exam amends it, which can be undone. Its roster and bands stay unless it brings its own."""
    pack, health = parse_pack(files), site.box().health
    exam = pack.exam.id
    prepare(pack)  # refuses a blank that no scan could be aligned on
    files = {name: content for name, content in files.items() if name in (*pack.exam.blank, "exam.json", *TABLES)}
    if exam not in health.exams:
        _store(exam, zipped(files))
        return f"this box, which loads {exam} in a moment"
    old = health.packs[exam]
    changes: dict[str, bytes | None] = {name: new for name, new in files.items() if new != old.files.get(name)}
    if pack.key == old.key:  # the editor writes a key in its own way
        changes.pop(KEY_CSV, None)
    elif pack.key is None:
        changes[KEY_CSV] = None
    if changes:
        # The tables that stay must suit the new files.
        parse_pack({name: content for name, content in {**old.files, **changes}.items() if content is not None})
        site.run(lambda desk: exams.amend(desk, exam, changes, f"Changed {', '.join(sorted(changes))} of {exam}"))
    return f"this box, as the exam {exam}"


def _store(exam: str, content: bytes) -> None:
    # An exam's id is any text, and so no name for a file.
    name = f"{re.sub(r'[^A-Za-z0-9]', '', exam)[:40]}_{hashlib.sha256(exam.encode()).hexdigest()[:8]}.zip"
    try:
        write_private(site.box().folder.exams / name, content)
    except OSError as error:
        raise RefusedError(f"The pack cannot be written: {error.strerror}.") from error
