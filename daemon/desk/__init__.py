"""What people can do to the box's data. All of it runs in the main loop, which is the only one to write."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from daemon.packs import Packs
from daemon.stages import Context
from daemon.stages.grouping import BATCH, derive_again
from daemon.store import Database, actions, papers, tests
from daemon.store.actions import Kind
from daemon.store.papers import Paper
from pipeline.assembly import Decision, Position
from pipeline.errors import GradeboxError
from pipeline.pack import Pack

Decisions = Iterable[tuple[Position, Decision]]


class RefusedError(GradeboxError):
    """What was asked for was not done. The text tells the person why."""


class OvertakenError(RefusedError):
    """What the person saw has changed since."""


@dataclass(frozen=True)
class Desk:
    """One person's access to the data, for one transaction."""

    context: Context
    packs: Packs
    who: str

    @property
    def db(self) -> Database:
        return self.context.db

    def pack(self, exam: str | None) -> Pack:
        if exam is None or exam not in self.context.booklets:
            raise RefusedError("This belongs to no exam that the box knows.")
        return self.context.booklets[exam].pack

    def paper(self, test: str, shape: str | None = None) -> Paper:
        paper = papers.get(self.db, test)
        if paper is None or paper.is_withdrawn or shape not in (None, paper.shape):
            raise OvertakenError("The test has changed meanwhile, so nothing was done. Look at it again.")
        return paper

    def act(
        self,
        kind: Kind,
        summary: str,
        decisions: Decisions = (),
        exam: str | None = None,
        test: str | None = None,
        detail: Any = None,
    ) -> int:
        action = actions.add(self.db, self.who, kind, summary, exam, test, detail)
        actions.decide(self.db, action, decisions)
        self._put_in_effect(action)
        return action

    def undo(self, action: int) -> None:
        done = actions.get(self.db, action)
        if done is None or not done.can_be_undone:
            raise OvertakenError("That has been undone already.")
        actions.undo(self.db, action, self.who)
        self._put_in_effect(action)

    def _put_in_effect(self, action: int) -> None:
        """At once, so that the next page shows it. Only a whole batch is left to the loop."""
        touched = actions.put_in_effect(self.db, action)
        if 0 < len(touched) <= BATCH:
            derive_again(self.db, self.context.booklets, set(), tests.by_id(self.db, touched))
