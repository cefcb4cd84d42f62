"""What a form's own words say about its fields. The cues are hints in a few languages; geometry needs none."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from pipeline.authoring.zoning.page import bottom_of, right_of
from pipeline.exam import Box
from pipeline.readers.words import Word

UNDERLINE = re.compile("underlin|podvu|подву|подчерк|unterstreich|soulign|subray|sottoline|sublinh|sublini", re.I)
SEVERAL = re.compile(
    r"\b(mark|select|choose|tick|check|fill|cross)\b.{0,30}\b(all|any|two|three)\b|\ball that\b|more than one"
    r"|\b(svih|свих|alle richtigen|toutes les|todas las)\b",
    re.I,
)
CROSS = re.compile(r"\b(put|place|with|use) an? (cross|x|tick)\b|\b(tick the|ankreuzen|kreuzen sie|cochez)\b", re.I)
STICKER = re.compile("sticker|label|barcode|nalepni|налепни|наклейк|aufkleber|tiquet|etichet|etikett", re.I)
PERSONAL = re.compile(r"\b(name|surname|signature|date|class|school|teacher|ime|име|potpis|потпис|nom|nombre)$", re.I)
NUMBER = re.compile(r"(?:Q\.?)?(\d{1,3}(?:\.\d{1,2})?)")
# After a number these make it a score or a quantity.
NO_QUESTION = re.compile(r"\d+|p|pts?|points?|marks?|punkte?|poena?|bod(a|ova)?|minutes", re.I)
ALPHABETS = (ascii_uppercase, ascii_uppercase.lower(), "123456789", "0123456789", "АБВГДЂЕЖ", "абвгдђеж")
# A number with nothing this near on its left starts a line.
INDENT_MM = 7


def said(words: Sequence[Word], box: Box | None = None) -> str:
    return " ".join(word.name for word in words if box is None or box.holds(word.box.centre))


def level(one: Box, other: Box) -> bool:
    return min(bottom_of(one), bottom_of(other)) - max(one.y, other.y) > min(one.height, other.height) / 3


def word_before(words: Sequence[Word], box: Box, reach: float) -> Word | None:
    near = [word for word in words if level(word.box, box) and -0.5 < box.x - right_of(word.box) < reach]
    return max(near, key=lambda word: word.box.x, default=None)


def word_after(words: Sequence[Word], box: Box, reach: float) -> Word | None:
    near = [word for word in words if level(word.box, box) and -0.5 < word.box.x - right_of(box) < reach]
    return min(near, key=lambda word: word.box.x, default=None)


def question_numbers(words: Sequence[Word], answers: Sequence[Box]) -> list[Word]:
    """Numbers that start a line of text, and are not the caption of one of the `answers`."""
    found = []
    for index, word in enumerate(words):
        if not (number := NUMBER.fullmatch(word.name)):
            continue
        start = words[index - 1].box if index and words[index - 1].name.lower() == "question" else word.box
        after = word_after(words, word.box, 2 * INDENT_MM)
        follows = any(level(box, start) and -1 < start.x - right_of(box) < 2 * INDENT_MM for box in answers)
        has_text = start is not word.box or (after is not None and not NO_QUESTION.fullmatch(after.name))
        if has_text and not follows and not word_before(words, start, INDENT_MM):
            found.append(Word(number[1], start))
    return found


def printed_labels(words: Sequence[Word], options: Sequence[Box]) -> list[str] | None:
    """The options' own labels, if the form prints the start of an alphabet in, after or before them."""
    near_by = Box.around(options).grown(2 * INDENT_MM)
    words = [word for word in words if near_by.overlaps(word.box)]
    inside = [next((word for word in words if box.holds(word.box.centre)), None) for box in options]
    after, before = ([near(words, box, INDENT_MM) for box in options] for near in (word_after, word_before))
    for found in (inside, after, before):
        labels = [word.name if word else "" for word in found]
        if any(sorted(labels) == sorted(alphabet[: len(labels)]) for alphabet in ALPHABETS):
            return labels
    return None
