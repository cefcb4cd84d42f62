"""Every payload. docs/schemas/ is generated from these. Unknown keys pass, so that releases can differ in a fleet."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Discriminator, Field, Tag, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from daemon.sync.topics import Down, Up

# SQLite's integers end at 63 bits, and counts get added up.
Count = Annotated[int, Field(ge=0, lt=1 << 53)]
Revision = Annotated[int, Field(ge=1, lt=1 << 53)]
Name = Annotated[str, Field(min_length=1, max_length=1000)]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Value = list[str] | str | None


class Message(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True, allow_inf_nan=False)


class Receipt(Message):
    id: Name
    revision: Revision


class Answer(Message):
    value: Value
    review: bool
    confidence: float | None = None
    reason: str | None = None
    machine_value: Value = Field(None, description="What was read, if a person has decided")
    machine_review: bool | None = Field(None, description="Whether the machine had asked for that person")
    points: float | None = Field(None, description="What a person gave an essay")
    by: str | None = None
    at: str | None = None


class Source(Message):
    page: int | None
    file: str
    frame: int


class Fault(Message):
    code: str
    severity: Literal["notice", "warning", "error"]
    message: str


class Signature(Message):
    by: str
    at: str


class Override(Signature):
    machine_value: str | None = None


class Result(Receipt):
    """One revision of one test."""

    exam: Name | None
    candidate: str | None
    copy_: str | None = Field(None, alias="copy")
    status: Literal["complete", "incomplete", "erroneous"]
    missing_pages: list[int]
    pages: list[Source]
    answers: dict[str, Answer]
    score: float | None
    grade: str | None = None
    final: bool
    faults: list[Fault] = []
    versions: dict[str, str | None] = {}
    candidate_override: Override | None = None
    accepted_missing: Signature | None = None
    withdrawn: Literal[False] = False


class Withdrawal(Receipt):
    """The test was voided, or merged into another. It may carry the rest of its last result."""

    withdrawn: Literal[True]
    void: bool = Field(False, description="A person voided it")
    pages: list[Source] = []


class Closing(Signature):
    reason: str | None = None


class Counts(Message):
    complete: Count
    incomplete: Count
    erroneous: Count
    outbox: Count | None = Field(None, description="Results that have no receipt")
    seal: str | None = Field(None, description="The XOR of the seals of every test's latest revision")
    round: str | None = Field(None, description="The last request for everything that the box has taken up")
    open_reviews: Count = 0
    closed: dict[str, Closing] = {}


class Status(Message):
    online: bool
    version: str | None = None
    centre: Name | None = None
    marks: list[Name] = Field([], max_length=8, description="Random names. One box never returns to an earlier one")
    exams: list[str] = []
    alarms: list[str] = []
    backlog: dict[str, Count] = {}
    room_bytes: Count | None = None
    parcels: dict[str, Sha256] = Field({}, description="By exam, the offered pack that the box holds")
    parcel_faults: dict[str, str] = Field({}, description="By exam, why the offered pack was refused")


class Request(Message):
    """Asks for fresh counts, and for every result that has no receipt."""

    round: Name | None = Field(None, description="With a name that is new to the box: for all other results too")
    twin: bool = Field(False, description="The office hears two machines under this box's name")


class Offer(Message):
    exam: Name
    sha256: Sha256
    size: Count


class Confirmation(Message):
    """The office has imported an archive of this exam."""

    exam: Name
    code: Name


class Want(Message):
    sha256: Sha256
    offset: Count


class Part(Want):
    model_config = pydantic.ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    content: bytes = Field(min_length=1)


def _kind(payload: Any) -> str:
    return "withdrawal" if isinstance(payload, dict) and payload.get("withdrawn") is True else "result"


RESULT: TypeAdapter[Result | Withdrawal] = TypeAdapter(
    Annotated[Annotated[Result, Tag("result")] | Annotated[Withdrawal, Tag("withdrawal")], Discriminator(_kind)]
)
RECEIPTS = TypeAdapter(list[Receipt])
OFFERS = TypeAdapter(list[Offer])
CONFIRMATIONS = TypeAdapter(list[Confirmation])

PAYLOADS: dict[str, TypeAdapter[Any]] = {
    Up.RESULTS: RESULT,
    Up.COUNTS: TypeAdapter(Counts),
    Up.STATUS: TypeAdapter(Status),
    Up.WANTS: TypeAdapter(Want),
    Down.RECEIPTS: RECEIPTS,
    Down.REQUESTS: TypeAdapter(Request),
    Down.AHEAD: RESULT,
    Down.OFFERS: OFFERS,
    Down.PARTS: TypeAdapter(Part),
    Down.ARCHIVES: CONFIRMATIONS,
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # it would only repeat the key


def json_schema(subject: str) -> dict[str, Any]:
    heading = {"$schema": _Untitled.schema_dialect, "title": f"gradebox/{{device}}/{subject}"}
    return heading | PAYLOADS[subject].json_schema(schema_generator=_Untitled) | heading


# `ahead` carries a result.
PUBLISHED = [subject for subject in PAYLOADS if subject != Down.AHEAD]

if __name__ == "__main__":
    for name in PUBLISHED:
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(json_schema(name), indent=1) + "\n")
