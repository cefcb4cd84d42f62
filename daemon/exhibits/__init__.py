"""A test with its scans, as it is shown on a box and, from an archive, at the office."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from daemon import pdfium
from daemon.exhibits.frames import frame
from daemon.folder import DataFolder
from daemon.store import Database, actions, papers, scans
from daemon.store.papers import Paper
from pipeline.assembly import Page
from pipeline.exam import Box, UnderlineField
from pipeline.exhibits import pictures
from pipeline.exhibits.annotation import Judged, Note, judge, notes_on
from pipeline.pack import Pack
from pipeline.pack.key import most_points
from pipeline.readers.words import Word, words_of
from pipeline.results import Result
from pipeline.vision.patch import Image

_words: dict[tuple[str, str], list[Word]] = {}  # Tesseract takes its time


@dataclass(frozen=True)
class Exhibit:
    name: str  # in addresses
    paper: Paper
    packs: Mapping[str, Pack]
    db: Database
    folder: DataFolder

    @property
    def pack(self) -> Pack | None:
        return self.packs.get(self.paper.exam or "")

    @property
    def most(self) -> float:
        return float(most_points(self.pack.key)) if self.pack and self.pack.key else 0

    @cached_property
    def judged(self) -> list[Judged]:
        return judge(self.paper.result, self.pack) if self.pack and not self.paper.is_withdrawn else []

    @property
    def history(self) -> list[actions.Action]:
        return actions.of_test(self.db, self.paper.id)

    @property
    def revisions(self) -> list[Result]:
        return papers.revisions(self.db, self.paper.id)

    def notes(self, page: Page) -> list[Note]:
        if self.pack and page.number and page.record.placement and page in self.paper.used:
            return list(notes_on(page.number, self.judged, self.pack, words))
        return []

    def cut(self, page: Page, box: Box | None) -> Image:
        path = self.folder.scan(scans.get(self.db, page.position.scan).sha256 or "")
        return pictures.picture(frame(path, page.position.frame), page, box)


def words(of: Pack, passage: UnderlineField) -> list[Word]:
    if (of.version, passage.id) not in _words:
        with pdfium.lock:
            _words[of.version, passage.id] = words_of(of, passage)
    return _words[of.version, passage.id]


def token(page: Page) -> str:
    """Names a page in a form or an address."""
    return "-".join(map(str, page.position))
