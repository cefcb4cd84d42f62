"""One reader for each type of field. A reader is made once for a page of the blank, and reads every scan of it."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from pipeline.exam import ChoiceField, EssayField, Field, LetterField, NumberField, UnderlineField
from pipeline.pack import Pack
from pipeline.readers.choice import ChoiceReader
from pipeline.readers.essay import EssayReader
from pipeline.readers.habit import settle
from pipeline.readers.handwriting import HandwritingReader
from pipeline.readers.underline import UnderlineReader
from pipeline.records import Reading
from pipeline.vision.blank import Blank
from pipeline.vision.overlay import Overlay

__all__ = ["Reader", "readers_for", "settle", "unread"]


class Reader(Protocol):
    def read(self, overlay: Overlay) -> dict[str, Reading]: ...


READERS: dict[tuple[type[Field], ...], Callable[[Pack, Blank, Sequence[Any]], Reader]] = {
    (ChoiceField,): ChoiceReader,
    (UnderlineField,): UnderlineReader,
    (NumberField, LetterField): HandwritingReader,
    (EssayField,): EssayReader,
}


def readers_for(pack: Pack, blank: Blank, fields: Sequence[Field]) -> list[Reader]:
    groups = ((make, [field for field in fields if isinstance(field, types)]) for types, make in READERS.items())
    return [make(pack, blank, group) for make, group in groups if group]


def unread(field: Field, reason: str) -> Reading:
    """A field that could not be looked at: no answer, and for a person to settle."""
    if isinstance(field, EssayField):
        return Reading(None, 0.0, reason)
    return Reading(() if isinstance(field, ChoiceField | UnderlineField) else "", 0.0, reason)
