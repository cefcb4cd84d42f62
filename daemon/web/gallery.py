"""All answers to one question, grouped by how they were read, so that the odd one out catches the eye."""

import json

from flask import Blueprint, render_template, request

from daemon.store import answers
from daemon.web import site
from pipeline.exhibits.pictures import answer_area

GROUPS, TILES = 20, 120
FEWEST_TILES = 12

pages = Blueprint("gallery", __name__)


@pages.get("/gallery")
def page() -> str:
    pack, db = site.pack(request.args["exam"]), site.db()
    field, skip = site.field(pack.exam.id, request.args["field"]), site.number("skip")
    if value := request.args.get("value"):
        counts = [(value, answers.count_read_as(db, pack.exam.id, field.id, value))]
        counts = [each for each in counts if each[1]]
        onward = bool(counts) and skip + TILES < counts[0][1] and {"value": value, "skip": skip + TILES}
    else:
        counts = answers.readings(db, pack.exam.id, field.id, GROUPS + 1, skip)
        onward, counts, skip = len(counts) > GROUPS and {"skip": skip + GROUPS}, counts[:GROUPS], 0
    total = sum(count for _, count in counts)
    groups = [
        (stored, json.loads(stored), count, answers.read_as(db, pack.exam.id, field.id, stored, share, skip))
        for stored, count in counts
        for share in [max(FEWEST_TILES, TILES * count // total)]
    ]
    at = pack.exam.fields.index(field)
    return render_template(
        "gallery.html",
        exam=pack.exam,
        field=field,
        area=answer_area(field),
        groups=groups,
        onward=onward,
        before=pack.exam.fields[:at][-1:],
        after=pack.exam.fields[at + 1 :][:1],
    )
