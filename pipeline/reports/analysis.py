"""Classical item analysis in one pass. All of it follows from how many gave each answer, and what they scored."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.exam import ChoiceField, EssayField, UnderlineField
from pipeline.pack.key import KeyEntry, most_points
from pipeline.reports.marking import Marked, Rubric
from pipeline.results import text_of

# With fewer tests, no key is doubted: chance would do it too often.
FEWEST_TESTS = 20
# A correlation counts when it is this many standard errors from zero. An exam has a hundred wrong options or so.
SIGNIFICANT = 3.0
# And, among very many tests, when it is also this strong.
STRONG = 0.1
# The keyed answer is doubted when hardly anyone gave it, and most agree on another.
HARDLY_ANYONE, MOST = 0.05, 0.5
# Written answers are listed up to this number, and down to this share.
LONGEST_TALLY, RARE = 12, 0.01


class Choice(NamedTuple):
    text: str  # "" for no answer
    people: int
    is_keyed: bool


@dataclass(frozen=True)
class Item:
    field: str
    choices: list[Choice]
    difficulty: float | None = None  # the share of its points that was earned
    discrimination: float | None = None  # its correlation with the rest of the score
    doubt: str | None = None  # about the key


@dataclass(frozen=True)
class Analysis:
    tests: int
    provisional: int  # of those
    left_out: int  # incomplete and erroneous
    scores: Counter[float]
    most: float | None
    reliability: float | None  # Cronbach's alpha
    items: list[Item]

    @property
    def mean(self) -> float:
        return sum(score * count for score, count in self.scores.items()) / self.scores.total()

    @property
    def deviation(self) -> float:
        return math.sqrt(_variance(self.scores))

    @property
    def median(self) -> float:
        ordered = sorted(self.scores.elements())
        return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


class _Group(NamedTuple):
    """Those who gave one answer and earned the same for it."""

    text: str
    points: float
    size: int
    rest: float  # the sum of their scores without this field


def analyse(marked: Iterable[Marked], rubric: Rubric) -> Analysis:
    """Only complete tests count, since a missing page would look like wrong answers."""
    sums: dict[str, dict[tuple[str, object], list[float]]] = defaultdict(lambda: defaultdict(lambda: [0, 0.0]))
    scores: Counter[float] = Counter()
    tests = provisional = left_out = 0
    for result, points in marked:
        if result["status"] != "complete":
            left_out += 1
            continue
        tests, provisional, score = tests + 1, provisional + (not result["final"]), result["score"]
        if score is not None:
            scores[score] += 1
        for name, answer in result["answers"].items():
            entry = sums[name][text_of(answer["value"]), points.get(name, 0)]
            entry[0] += 1
            entry[1] += score or 0
    groups = {name: [_group(*each) for each in by_answer.items()] for name, by_answer in sums.items()}
    key, ids = rubric.key or {}, rubric.exam.candidate.fields if rubric.exam and rubric.exam.candidate else ()
    items = [_item(name, own, rubric, scores) for name, own in groups.items() if name not in ids]
    spreads = [_variance(_points(own)) for name, own in groups.items() if name in key and key[name].counts]
    alpha = None
    if len(spreads) > 1 and len(scores) > 1:
        alpha = len(spreads) / (len(spreads) - 1) * (1 - sum(spreads) / _variance(scores))
    return Analysis(tests, provisional, left_out, scores, float(most_points(key)) if key else None, alpha, items)


def _group(answer: tuple[str, object], sums: list[float]) -> _Group:
    points = float(str(answer[1]))
    return _Group(answer[0], points, int(sums[0]), sums[1] - sums[0] * points)


def _points(groups: Iterable[_Group]) -> Counter[float]:
    return sum((Counter({group.points: group.size}) for group in groups), Counter[float]())


def _variance(values: Counter[float]) -> float:
    mean = sum(value * count for value, count in values.items()) / values.total()
    return sum((value - mean) ** 2 * count for value, count in values.items()) / values.total()


def _item(name: str, groups: list[_Group], rubric: Rubric, scores: Counter[float]) -> Item:
    field = rubric.exam.field_by_id.get(name) if rubric.exam else None
    entry = (rubric.key or {}).get(name)
    choices = [] if isinstance(field, EssayField) else _tally(groups, field, entry)
    if entry is None or not entry.counts or entry.points <= 0:
        return Item(name, choices)
    tests = sum(group.size for group in groups)
    difficulty = sum(max(0, group.points) * group.size for group in groups) / tests / float(entry.points)
    rest = _Rest(groups, scores)
    discrimination = rest.correlation({group: group.points for group in groups})
    doubt = None
    if tests >= FEWEST_TESTS and not isinstance(field, EssayField):
        wrong = [group for group in groups if group.text and group.points < entry.points]
        doubt = _doubt(wrong, rest, difficulty, discrimination or 0)
    return Item(name, choices, difficulty, discrimination, doubt)


class _Rest:
    """The score without one field."""

    def __init__(self, groups: list[_Group], scores: Counter[float]) -> None:
        self.tests = sum(group.size for group in groups)
        self._mean = sum(group.rest for group in groups) / self.tests
        own = self._covariance({group: group.points for group in groups})
        self._variance = _variance(scores) - _variance(_points(groups)) - 2 * own

    def correlation(self, values: Mapping[_Group, float]) -> float | None:
        """With a value that is 0 for the groups that are not named."""
        mean = sum(value * group.size for group, value in values.items()) / self.tests
        variance = sum(value**2 * group.size for group, value in values.items()) / self.tests - mean**2
        if min(variance, self._variance) < 1e-9:
            return None
        return self._covariance(values) / math.sqrt(variance * self._variance)

    def _covariance(self, values: Mapping[_Group, float]) -> float:
        return sum(value * (group.rest - group.size * self._mean) for group, value in values.items()) / self.tests


def _doubt(wrong: list[_Group], rest: _Rest, difficulty: float, discrimination: float) -> str | None:
    least = max(STRONG, SIGNIFICANT / math.sqrt(rest.tests))
    pull, favourite = max(((rest.correlation({group: 1}) or 0, group.text) for group in wrong), default=(0, ""))
    if pull > max(least, discrimination):
        return f"The stronger candidates answered {favourite}."
    common = max(wrong, key=lambda group: group.size, default=None)
    if common and difficulty < HARDLY_ANYONE and common.size > MOST * rest.tests:
        return f"Hardly anyone gave the keyed answer, and most answered {common.text}."
    return "The weaker candidates did better on it than the stronger." if discrimination < -least else None


def _tally(groups: list[_Group], field: object, entry: KeyEntry | None) -> list[Choice]:
    """Options and words are counted one by one, and other answers whole."""
    in_parts = isinstance(field, ChoiceField | UnderlineField)
    counts: Counter[str] = Counter()
    for group in groups:
        counts.update(dict.fromkeys((group.text.split() if in_parts else None) or [group.text], group.size))
    unanswered = counts.pop("", 0)
    if isinstance(field, ChoiceField):
        texts = list(dict.fromkeys([*(option.label for option in field.options), *counts]))
    else:
        texts = [text for text, people in counts.most_common(LONGEST_TALLY) if people >= RARE * counts.total()]
    keyed = {group.text for group in groups if entry and entry.counts and group.points >= entry.points > 0}
    if entry and in_parts:
        keyed = {part for answer in entry.answers if isinstance(answer, frozenset) for part in answer}
    choices = [Choice(text, counts[text], text in keyed) for text in texts]
    if others := counts.total() - sum(choice.people for choice in choices):
        choices.append(Choice("(others)", others, False))
    return choices + [Choice("", unanswered, False)] * bool(unanswered)
