"""Surveys one page: which questions it holds, and the answers that belong to each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pipeline.authoring.zoning import wording
from pipeline.authoring.zoning.choices import MARGIN_MM, Block, Grouper, in_rows
from pipeline.authoring.zoning.lines import find_lines, writing_areas
from pipeline.authoring.zoning.page import Page, between, bottom_of, extent, right_of
from pipeline.authoring.zoning.passages import find_passage
from pipeline.authoring.zoning.roles import assign_roles
from pipeline.exam import Box
from pipeline.readers.words import Word

# A box for one letter is about square, and one for a number is a line high.
LARGEST_LETTER_MM, LETTER_ASPECT, TALLEST_NUMBER_MM, WIDEST_NUMBER_MM = 18, 1.6, 17, 100
# Address labels run from 38 x 21 to 99 x 57 mm.
STICKER_MM = ((35, 110), (17, 60))
STICKER_WORDS = 12  # at most, in its caption
# A grid with at least this many rows, and only short marks before them, is an answer sheet's numbered column.
SHEET_ROWS = 5
# Headers, footers, codes and corner marks lie within this distance of the top and the bottom.
HEADER_MM = 30
# Answers often lie far to the right of their number, so distance that way counts for less than distance down.
SIDEWAYS = 0.25


@dataclass(frozen=True)
class Answer:
    type: Literal["choice", "underline", "number", "letter", "essay"]
    box: Box
    options: Sequence[tuple[str, Box]] = ()
    several: bool = False


@dataclass
class Question:
    number: str | None  # as printed
    box: Box  # from its first word to its last answer
    answers: list[Answer] = field(default_factory=list)
    kind: Literal["question", "row", "grid", "extra"] = "question"
    framed: bool = False


class Survey:
    def __init__(self, page: Page, words: Sequence[Word], *, typed: bool = False, is_cover: bool = False) -> None:
        """`typed` words come from the file itself. OCR would read every circle as an "O"."""
        self.page, self._words = page, [Word(word.name.partition("#")[0], page.straight(word.box)) for word in words]
        self._roles = assign_roles(page, [word.box for word in self._words if typed])
        self._options = [shape.box for shape in self._roles.options]
        self._text = page.text_without(self._options)
        self._combs = [Box.around(cell.box for cell in comb) for comb in self._roles.combs]
        self._lines = find_lines(page, self._text)
        boxes = [shape.box for shape in self._roles.boxes]
        self._numbers = wording.question_numbers(self._words, [*self._options, *boxes, *self._lines])
        self._grouper = Grouper(page, self._text, [number.box for number in self._numbers])
        self.sticker = self._find_sticker() if is_cover else None

    @property
    def is_empty(self) -> bool:
        body = between(MARGIN_MM, HEADER_MM, self.page.width - MARGIN_MM, self.page.height - HEADER_MM)
        found = extent(self.page.ink, body)
        return found is None or found.height < 2 * wording.INDENT_MM  # "This page is blank"

    def strays(self, questions: Sequence[Question]) -> int:
        """How many circles and squares ended up in no field."""
        used = {box for question in questions for answer in question.answers for _, box in answer.options}
        return sum(not shape.solid and shape.box not in used for shape in self._roles.options)

    def choices_in(self, area: Box, downwards: bool | None = None) -> list[Answer]:
        """The choice fields within an area that a person has pointed out."""
        options = [shape for shape in self._roles.options if area.holds(shape.box.centre)]
        if downwards is None:
            return [answer for block in self._grouper.blocks(options, self._combs) for answer in self._choices(block)]
        rows = in_rows(options, lambda shape: _transposed(shape.box) if downwards else shape.box)
        return self._choices(Block(rows, downwards))

    def questions(self) -> list[Question]:
        blocks = self._grouper.blocks(self._roles.options, self._combs)
        written = list(self._written([block.box for block in blocks]))
        headed = self._headed([*(block.box for block in blocks), *(answer.box for answer in written)])
        loose: list[Question] = []
        for block in blocks:
            answers, owner = self._choices(block), self._owner(headed, block.box)
            if block.downwards:
                loose.append(Question(None, block.box, answers, "grid"))
            elif numbers := self._row_numbers(block, is_headed=owner is not None):
                loose += [Question(number, row.box, [row], "row") for number, row in zip(numbers, answers, strict=True)]
            elif owner:
                asks = wording.said(self._words, between(owner.box.x, owner.box.y, right_of(owner.box), block.box.y))
                several = len(answers) == 1 and bool(wording.SEVERAL.search(asks))
                owner.answers += [Answer("choice", answer.box, answer.options, several) for answer in answers]
            else:
                loose.append(Question(None, block.box, answers))
        for answer in written:
            if not (owner := self._owner(headed, answer.box)):
                loose.append(Question(None, answer.box, [answer]))
            elif not _is_gap_in_stem(answer, owner):
                owner.answers.append(answer)
        for question in headed:
            taken = any(question.box.holds(other.box.centre) for other in loose)
            question.answers = question.answers or ([] if taken else self._passage(question))
            rows = in_rows(question.answers, lambda answer: answer.box)
            question.answers = [answer for row in rows for answer in row]
        found = [question for question in headed + loose if question.answers]
        if sum(question.kind == "row" for question in found) >= SHEET_ROWS:
            # Whatever else an answer sheet asks for must not shift the numbers of its rows.
            for question in found:
                question.kind = "extra" if question.kind == "question" and not question.number else question.kind
        return found

    def _find_sticker(self) -> Box | None:
        found = []
        for shape in self._roles.frames + self._roles.boxes:
            box, caption = shape.box, wording.said(self._words, shape.box)
            fits = all(least <= side <= most for side, (least, most) in zip(box[2:], STICKER_MM, strict=True))
            others = [*self._options, *(other.box for other in self._roles.boxes if other is not shape)]
            if not fits or any(box.holds(other.centre) for other in others):
                continue
            named = bool(wording.STICKER.search(wording.said(self._words, box.grown(wording.INDENT_MM))))
            starts = [*self._options, *self._lines, *(word.box for word in self._numbers)]
            above_questions = all(bottom_of(box) < other.y for other in starts)
            if named or (above_questions and not shape.attached and len(caption.split()) <= STICKER_WORDS):
                found.append((not named, box.y, box))
        return min(found)[2] if found else None

    def _choices(self, block: Block) -> list[Answer]:
        answers = []
        for run in block.fields:
            boxes = [shape.box for shape in run]
            printed = wording.printed_labels(self._words, boxes)
            digits = (block.downwards and len(run) == 10) or len(run) > len(wording.ALPHABETS[0])
            labels = printed or [str(index) if digits else wording.ALPHABETS[0][index] for index in range(len(run))]
            options = list(zip(labels, boxes, strict=True))
            answers.append(Answer("choice", Box.around(boxes).grown(1), sorted(options) if printed else options))
        return answers

    def _written(self, blocks: Sequence[Box]) -> Iterator[Answer]:
        def is_wanted(box: Box) -> bool:
            caption = wording.word_before(self._words, box, MARGIN_MM)
            on_sticker = self.sticker and self.sticker.holds(box.centre)
            return not (caption and wording.PERSONAL.search(caption.name)) and not on_sticker

        for box, is_essay in writing_areas(self._lines, self._text):
            if is_wanted(box) and not any(box.overlaps(option) for option in self._options):
                yield Answer("essay" if is_essay else "number", box)
        for comb in self._combs:
            if is_wanted(comb) and not any(comb.grown(comb.height / 2).overlaps(block) for block in blocks):
                yield Answer("number", comb)
        for shape in self._roles.boxes:
            box = shape.box
            # On a blank without its text, the cell for a statement is empty too.
            if not is_wanted(box) or (shape.attached and any(wording.level(box, block) for block in blocks)):
                continue
            if max(box[2:]) <= min(LARGEST_LETTER_MM, LETTER_ASPECT * min(box[2:])):
                yield Answer("letter", box)
            elif box.height <= TALLEST_NUMBER_MM and box.width <= WIDEST_NUMBER_MM:
                yield Answer("number", box)
            elif box.width > STICKER_MM[0][0]:
                yield Answer("essay", box)

    def _headed(self, answers: Sequence[Box]) -> list[Question]:
        """The questions that a frame or a number announces, still without their answers."""
        questions, plain = [], []
        for frame in (shape.box for shape in self._roles.frames if shape.box != self.sticker):
            numbers = sorted(
                (word for word in self._numbers if frame.holds(word.box.centre)), key=lambda word: word.box.x
            )
            opening = [number for number in numbers if not wording.said(self._words, _above(frame, number.box))]
            rivals = [number for number in numbers if opening and abs(number.box.x - opening[0].box.x) < 2]
            if len(rivals) == 1:
                questions.append(Question(opening[0].name, frame, framed=True))
            elif not numbers and frame.height < self.page.height / 2 and any(frame.holds(a.centre) for a in answers):
                plain.append(frame)
        free = [number for number in self._numbers if not any(q.box.holds(number.box.centre) for q in questions)]
        starts = [number.box for number in free] + [question.box for question in questions]
        for number in free:
            box = number.box.grown(2)
            # Another column starts where numbers stand well to the right; this question runs down to the next.
            edge = min((other.x for other in starts if other.x > box.x + self.page.width / 4), default=self.page.width)
            below = [other.y for other in starts if other.y > bottom_of(box) and box.x - 2 * MARGIN_MM < other.x < edge]
            end = min(below, default=self.page.height - MARGIN_MM)
            questions.append(Question(number.name, between(box.x - MARGIN_MM, box.y, edge - 1, end - 1)))
        # A frame without a number is a question, unless it is a table within one.
        for frame in sorted(plain, key=lambda frame: -frame.width * frame.height):
            if not self._owner(questions, frame):
                questions.append(Question(None, frame, framed=True))
        return questions

    def _owner(self, questions: Sequence[Question], box: Box) -> Question | None:
        """The frame round an answer, or else the nearest number above it, whose column may end before it."""
        if frames := [question for question in questions if question.framed and question.box.holds(box.centre)]:
            return min(frames, key=lambda question: question.box.width * question.box.height)
        above = [q for q in questions if not q.framed and q.box._replace(width=self.page.width).holds(box.centre)]
        return min(above, key=lambda q: box.y - q.box.y + SIDEWAYS * (box.x - q.box.x), default=None)

    def _row_numbers(self, block: Block, is_headed: bool) -> list[str | None]:
        """If each row is a question of its own, their numbers. One that is misread is outvoted by the rest."""
        rows = [Box.around(shape.box for shape in run) for run in block.fields]
        starts = [min(rows, key=lambda row: row.x)._replace(y=row.y, height=row.height) for row in rows]
        figures = [word for word in self._words if word.name.isdecimal()]
        words = [wording.word_before(figures, start.grown(0.5), MARGIN_MM) for start in starts]
        votes = Counter(int(word.name) - index for index, word in enumerate(words) if word)
        first, count = votes.most_common(1)[0] if votes else (0, 0)
        if first >= 0 and count >= (
            max(SHEET_ROWS, len(rows) / 2) if is_headed else max(min(2, len(rows)), len(rows) / 4)
        ):
            return [str(first + index) for index in range(len(rows))]
        stems = [extent(self._text, start._replace(x=start.x - MARGIN_MM, width=MARGIN_MM)) for start in starts]
        short = sum(stem.width < 0.6 * MARGIN_MM if stem else not is_headed for stem in stems)
        return [None] * len(rows) if len(rows) >= SHEET_ROWS and short > 0.8 * len(rows) else []

    def _passage(self, question: Question) -> list[Answer]:
        """A question with nothing to mark or write in may be one whose words are to be underlined."""
        words = [word for word in self._words if question.box.holds(word.box.centre)]
        passage = (question.framed or wording.UNDERLINE.search(wording.said(words))) and find_passage(words)
        return [Answer("underline", passage)] if passage else []


def _is_gap_in_stem(line: Answer, question: Question) -> bool:
    """As in "The capital is ......", which the options below complete."""
    choices = [answer for answer in question.answers if answer.type == "choice"]
    return line.type == "number" and len(choices) == 1 and line.box.y < choices[0].box.y - 1 and bool(question.number)


def _above(frame: Box, box: Box) -> Box:
    return frame._replace(height=box.y - frame.y - 1)


def _transposed(box: Box) -> Box:
    return Box(box.y, box.x, box.height, box.width)
