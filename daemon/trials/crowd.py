"""Simulated boxes: the real store, outbox and uplink, with made-up results in place of a scanner."""

import math
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

from daemon.config import load_config
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.store import in_memory, outbox, tests
from daemon.sync.uplink import Uplink, box_link
from pipeline.exam import ChoiceField, Field, NumberField, UnderlineField
from pipeline.pack import Pack
from pipeline.pack.key import KeyEntry
from pipeline.results import Result

REVIEW_SHARE = 0.002
WORDS = ("river", "stone", "light", "north", "early", "small")


def made_up(pack: Pack, numbers: Sequence[int]) -> Iterator[Result]:
    """Candidates differ in ability and fields in difficulty, as in a Rasch model."""
    fields = [(field, Random(field.id).gauss(-0.5, 1)) for field in pack.exam.fields]
    for number in numbers:
        random = Random(number)
        ability, answers = random.gauss(0, 1), {}
        for field, difficulty in fields:
            knows = random.random() < 1 / (1 + math.exp(difficulty - ability))
            review = random.random() < REVIEW_SHARE
            answers[field.id] = {
                "value": _value(field, (pack.key or {}).get(field.id) if knows else None, random),
                "review": review,
                "confidence": round(random.uniform(0.99, 1), 4),
                "reason": "The mark is unclear." if review else None,
            }
        pages = [{"page": n + 1, "file": f"scan_{number}.tif", "frame": n} for n in range(pack.page_count)]
        yield {
            **{"exam": pack.exam.id, "candidate": f"{number:07}", "copy": None, "status": "complete"},
            **{"missing_pages": [], "pages": pages, "answers": answers, "score": None, "faults": []},
            "final": not any(answer["review"] for answer in answers.values()),
            "versions": {"pack": pack.version, "key": None, "model": "0" * 12},
        }


def _value(field: Field, known: KeyEntry | None, random: Random) -> list[str] | str | None:
    if known and known.answers:
        right = min(known.answers, key=str)
        return sorted(right) if isinstance(right, frozenset) else str(right)
    if isinstance(field, ChoiceField):
        return [random.choice(field.options).label]
    if isinstance(field, UnderlineField):
        return random.sample(WORDS, 2)
    if isinstance(field, NumberField):
        return str(random.randrange(1000))
    return random.choice(field.letters) if field.type == "letter" else None


class SimulatedBox:
    """Its database is in memory, since hundreds of them would otherwise share one disk."""

    def __init__(self, data: Path, **settings: Any) -> None:
        self.config, self.health = load_config(data=data, **settings), Health()
        self.folder = DataFolder(data)
        self.folder.exams.mkdir(parents=True, exist_ok=True)
        self.db = in_memory()
        self.has_news = True

    def store(self, results: Iterator[Result]) -> None:
        with self.db.atomic():
            for result in results:
                tests.save(self.db, uuid.uuid4().hex, result)

    def connect(self) -> None:
        self.link = box_link(self.config, lambda: setattr(self, "has_news", True))
        self._uplink = Uplink(self.config, self.folder, self.db, self.health, self.link)

    def step(self) -> None:
        self.has_news = False
        if self._uplink.step():
            self.has_news = True

    @property
    def unsent(self) -> int:
        return outbox.size(self.db)
