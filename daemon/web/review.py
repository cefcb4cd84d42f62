"""Deals out doubtful answers and unmarked essays, one at a time, and takes what people make of them."""

import threading
import time
from collections.abc import Sequence
from typing import Any, TypeVar

import pydantic
from flask import Blueprint, abort, render_template, request, url_for

from daemon import exhibits
from daemon.desk import marking
from daemon.exhibits import token
from daemon.store import answers
from daemon.store.answers import Place
from daemon.store.papers import Paper
from daemon.web import site
from pipeline.assembly import Page
from pipeline.exam import ChoiceField, EssayField, Field, LetterField, UnderlineField
from pipeline.exhibits.annotation import figure
from pipeline.exhibits.pictures import field_area

Json = dict[str, Any]
M = TypeVar("M", bound=pydantic.BaseModel)

# The one on the screen, and two that are loaded behind it.
HAND = 3
# A tab renews its hand well within this time, so that a closed tab's answers soon go to others.
LEASE_SECONDS = 45

pages = Blueprint("review", __name__)


class Request(pydantic.BaseModel):
    tab: str = ""
    essays: bool = False
    question: tuple[str, str] | None = None
    held: list[Place] = []
    skipped: list[Place] = []


class Settled(pydantic.BaseModel):
    test: str
    field: str
    seen: str
    value: str | list[str] = ""
    comment: str = ""


class Dealer:
    """Keeps two people from being shown the same answer. What stops one overwriting the other is `seen`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._leases: dict[Place, tuple[str, float]] = {}

    def __len__(self) -> int:
        return len(self._leases)

    def deal(self, asked: Request, waiting: Sequence[Place]) -> list[Place]:
        with self._lock:
            now = time.monotonic()
            others = {at: lease for at, lease in self._leases.items() if lease[0] != asked.tab and lease[1] > now}
            unwanted = {*others, *asked.held, *asked.skipped}
            dealt = [place for place in waiting if place not in unwanted][: max(0, HAND - len(asked.held))]
            self._leases = dict.fromkeys([*asked.held[:HAND], *dealt], (asked.tab, now + LEASE_SECONDS)) | others
            return dealt


_dealer = Dealer()


@pages.get("/review")
def queue() -> str:
    return render_template("review.html", title="Review", task={})


@pages.get("/essays")
def essays() -> str:
    if "field" in request.args:
        exam, name = request.args["exam"], request.args["field"]
        task = {"essays": True, "question": [exam, site.field(exam, name).id]}
        return render_template("review.html", title=f"Essays: {name}", task=task)
    unmarked = answers.waiting_by_field(site.db(), answers.ESSAYS)
    questions = [
        (pack, field, unmarked[exam].get(field.id, 0))
        for exam, pack in site.box().health.packs.items()
        for field in pack.exam.fields
        if isinstance(field, EssayField) and (field == pack.exam.parts_of(field)[0] or unmarked[exam].get(field.id))
    ]
    return render_template("essays.html", questions=questions)


@pages.get("/tests/<test>/answer")
def one(test: str) -> str:
    paper, name = site.paper(test), request.args["field"]
    back = site.came_from() or url_for("gallery.page", exam=paper.exam, field=name)
    return render_template("review.html", title="One answer", task={"one": _item(Place(test, name)), "back": back})


@pages.get("/tests/<test>/answer.json")
def item(test: str) -> Json:
    return _item(Place(test, request.args["field"]))


@pages.post("/review/deal")
def deal() -> Json:
    asked = _body(Request)
    kinds = answers.ESSAYS if asked.essays else answers.REVIEWS
    enough = HAND + len(_dealer) + len(asked.held) + len(asked.skipped)
    dealt = _dealer.deal(asked, answers.waiting(site.db(), kinds, enough, asked.question))
    return {"items": list(map(_item, dealt)), "left": answers.count_waiting(site.db(), kinds, asked.question)}


@pages.post("/review/settle")
def settle() -> Json:
    told = _body(Settled)
    exam = site.paper(told.test).exam
    field, where = site.field(exam, told.field), (told.test, told.field, told.seen)
    if isinstance(field, EssayField):
        return {"action": site.run(lambda desk: marking.mark(desk, *where, str(told.value), told.comment))}
    words = [word.name for word in exhibits.words(site.pack(exam), field)] if isinstance(field, UnderlineField) else []
    return {"action": site.run(lambda desk: marking.answer(desk, *where, told.value, words))}


def _body(model: type[M]) -> M:
    try:
        return model.model_validate_json(request.get_data())
    except pydantic.ValidationError:
        abort(400, "The request has the wrong form. Load the page again.")


def _item(place: Place) -> Json:
    """It names no candidate, and tells nothing of the key but what an essay is worth."""
    paper = site.paper(place.test)
    pack, field = site.pack(paper.exam), site.field(paper.exam, place.field)
    page, answer = paper.page(field.page), paper.result["answers"].get(field.id)
    if page is None or answer is None:
        abort(404, "The test has no such answer.")
    item = {
        **place._asdict(),
        **{name: answer.get(name) for name in ("value", "reason", "by")},
        "exam": paper.exam,
        "type": field.type,
        "page": field.page,
        "seen": marking.state_of(paper, field),
        "pictures": [_picture(paper, field, page)],
        "area": field_area(field) if page.record.placement else None,
        "box": field.box,
    }
    if not (isinstance(field, EssayField) and field.page == pack.exam.cover):
        item["whole"] = url_for("pictures.page", test=paper.id, at=token(page))
    match field:
        case ChoiceField():
            item |= {
                "options": [(option.label, option.box) for option in field.options],
                "many": field.select == "many",
            }
        case UnderlineField():
            item |= {"options": [(word.name, word.box) for word in exhibits.words(pack, field)], "many": True}
        case LetterField():
            item["options"] = [(letter, None) for letter in field.letters]
        case EssayField():
            item |= _essay(paper, marking.essay_parts(paper, pack, field))
            item["most"] = float(marking.worth(pack, field)) or None
    return item


def _essay(paper: Paper, parts: Sequence[marking.Part]) -> Json:
    given = [paper.result["answers"].get(part.field.id, {}) for part in parts]
    marks = [answer["points"] for answer in given if "points" in answer]
    return {
        "pictures": [_picture(paper, part.field, part.page) for part in parts],
        "points": figure(sum(marks)) if marks else None,
        "comment": given[0].get("comment"),
        "blank": all("blank" in answer for answer in given),
    }


def _picture(paper: Paper, field: Field, page: Page) -> str:
    return url_for("pictures.answer", test=paper.id, field=field.id, at=token(page))
