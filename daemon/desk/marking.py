"""Settles one answer: a person's reading of it, or the points for an essay."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from daemon.desk import Desk, OvertakenError, RefusedError
from daemon.store.actions import Kind
from daemon.store.papers import Paper, fingerprint, label
from pipeline.assembly import Act, Decision, Page
from pipeline.exam import ChoiceField, EssayField, Field, LetterField, NumberField, UnderlineField
from pipeline.exhibits.annotation import figure, spelt
from pipeline.pack import Pack
from pipeline.pack.tables import parse_number
from pipeline.readers.underline import NO_WORDS

LONGEST_COMMENT = 2000
# What a slip of the finger on a number pad would give, for an essay whose key sets no most.
MOST_POINTS = Decimal(1000)
WRITTEN_NUMBER = re.compile(r"(-?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30}))?")


class Part(NamedTuple):
    field: EssayField
    page: Page


def essay_parts(paper: Paper, pack: Pack, essay: EssayField) -> list[Part]:
    """Those that were scanned."""
    pages = ((field, paper.page(field.page)) for field in pack.exam.parts_of(essay))
    return [Part(field, page) for field, page in pages if page]


def worth(pack: Pack, essay: EssayField) -> Decimal:
    """Of all its parts, scanned or not. Nothing, if the key does not say."""
    key = pack.key or {}
    return sum((key[part.id].points for part in pack.exam.parts_of(essay) if part.id in key), Decimal(0))


def state_of(paper: Paper, field: Field) -> str:
    """Changes when anyone settles the answer, and when another scan of it is used."""
    page = paper.page(field.page)
    orders = [decision.order for decision in page.decisions if decision.subject == field.id] if page else None
    return fingerprint([paper.result["answers"].get(field.id), page and page.position, orders])


def answer(desk: Desk, test: str, name: str, seen: str, given: str | Sequence[str], words: Sequence[str] = ()) -> int:
    """`words` are those of an underline field."""
    paper, field, page = _as_seen(desk, test, name, seen)
    value, before = _valid(field, given, words), paper.result["answers"][name]
    decision = Decision(Act.ANSWER, name, value, before.get("machine_value", before["value"]))
    what = f"{name} of {label(paper.result)}"
    if value == before["value"]:
        summary = f"Accepted {what} as {spelt(value)}"
    else:
        summary = f"Corrected {what} from {spelt(before['value'])} to {spelt(value)}"
    return desk.act(Kind.ANSWER, summary, [(page.position, decision)], paper.exam, test)


def mark(desk: Desk, test: str, name: str, seen: str, points: str, comment: str) -> int:
    paper, field, _ = _as_seen(desk, test, name, seen)
    if not isinstance(field, EssayField):
        raise RefusedError(f"{name} is no essay.")
    pack = desk.pack(paper.exam)
    most = worth(pack, field) or MOST_POINTS
    try:
        awarded = parse_number(points, "Points")
    except ValueError as error:
        raise RefusedError(f"{error}.") from error
    if not 0 <= awarded <= most:
        raise RefusedError(f"Give between 0 and {figure(most)} points.")
    if len(comment) > LONGEST_COMMENT:
        raise RefusedError(f"A comment has at most {LONGEST_COMMENT} characters.")
    # The first part holds it all, and scoring shares it out by whatever key there is then.
    whole, nothing = {"points": float(awarded), "comment": comment.strip()}, {"points": 0.0, "comment": ""}
    decisions = [
        (part.page.position, Decision(Act.MARK, part.field.id, nothing if index else whole))
        for index, part in enumerate(essay_parts(paper, pack, field))
    ]
    summary = f"Marked an answer to {name} with {awarded}"  # the marker must not learn whose it was
    return desk.act(Kind.ANSWER, summary, decisions, paper.exam, test)


def _as_seen(desk: Desk, test: str, name: str, seen: str) -> tuple[Paper, Field, Page]:
    paper = desk.paper(test)
    field = desk.pack(paper.exam).exam.field_by_id.get(name)
    page = paper.page(field.page) if field else None
    if field is None or page is None or name not in paper.result["answers"]:
        raise OvertakenError(f"The test no longer has an answer to {name}.")
    if seen != state_of(paper, field):
        by = paper.result["answers"][name].get("by")
        cause = f"{by} has settled this answer" if by else "This answer has been read again"
        raise OvertakenError(f"{cause} meanwhile, so yours was not saved.")
    return paper, field, page


def _valid(field: Field, given: str | Sequence[str], words: Sequence[str]) -> str | list[str]:
    if isinstance(field, EssayField) or isinstance(given, str) != isinstance(field, NumberField | LetterField):
        raise RefusedError(f"That is no answer to {field.id}.")
    if isinstance(field, UnderlineField) and not words:  # or "no answer" would outlast the true reading
        raise RefusedError(NO_WORDS)
    if not isinstance(given, str):
        known = [option.label for option in field.options] if isinstance(field, ChoiceField) else words
        if unknown := set(given) - set(known):
            raise RefusedError(f"{field.id} has no {min(unknown)}.")
        return [item for item in known if item in given]
    text = given.strip().upper().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if isinstance(field, LetterField) and text not in ("", *field.letters):
        raise RefusedError(f"Type one of the letters {field.letters}.")
    if isinstance(field, NumberField) and not WRITTEN_NUMBER.fullmatch(text):
        raise RefusedError("Type a number, such as 12 or -2.5.")
    return text
