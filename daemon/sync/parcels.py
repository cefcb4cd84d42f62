"""Fetches the packs that the office offers, part by part, and puts each among the box's exams once it is checked."""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from daemon import pdfium
from daemon.disk import install, sync
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.sync.messages import Offer, Part, Want
from pipeline.errors import PackError
from pipeline.limits import MAX_PACK_BYTES
from pipeline.pack import read_pack

log = logging.getLogger(__name__)

PREFIX = "from-office-"
# A part that has not come by then is asked for again.
PATIENCE_SECONDS = 10
DAMAGED = "it was damaged on its way"


class Parcels:
    def __init__(self, folder: DataFolder, health: Health, ask: Callable[[Want], None]) -> None:
        self._folder, self._health, self._ask = folder, health, ask
        self.held: dict[str, str] = {}  # by exam: the SHA-256
        self.faults: dict[str, str] = {}
        self._wanted: list[Offer] = []
        self._ask_at = 0.0

    def take_offers(self, offers: Sequence[Offer]) -> None:
        """They replace all earlier ones. A pack that is no longer offered stays, as its tests need it."""
        self.held = {offer.exam: _digest(path) for offer in offers if (path := self._place(offer)).exists()}
        self._wanted = [offer for offer in offers if self.held.get(offer.exam) != offer.sha256]
        self.faults, self._ask_at = {}, 0
        self._health.clear("refused-pack")
        for stale in set(self._folder.exams.glob(f".{PREFIX}*")) - set(map(self._draft, self._wanted)):
            stale.unlink()

    def take_part(self, part: Part) -> None:
        for offer in self._wanted[:1]:
            if (part.sha256, part.offset) == (offer.sha256, self._fetched(offer)):
                with self._draft(offer).open("ab") as draft:
                    draft.write(part.content)
                self._ask_at = 0

    def step(self) -> None:
        if not self._wanted or time.monotonic() < self._ask_at:
            return
        offer = self._wanted[0]
        if offer.size > MAX_PACK_BYTES:
            self._refuse(offer, f"it is larger than {MAX_PACK_BYTES >> 20} MiB")
        elif self._fetched(offer) < offer.size:
            self._ask(Want(sha256=offer.sha256, offset=self._fetched(offer)))
            self._ask_at = time.monotonic() + PATIENCE_SECONDS
        else:
            with pdfium.if_free() as free:
                if free:
                    self._finish(offer)

    def _finish(self, offer: Offer) -> None:
        draft = self._draft(offer)
        draft.touch()
        try:
            if _digest(draft) != offer.sha256:
                raise PackError(DAMAGED)
            if (found := read_pack(draft).exam.id) != offer.exam:
                raise PackError(f"it holds the exam {found!r}")
        except PackError as error:
            self._refuse(offer, str(error))
            return
        sync(draft)
        install(draft, self._place(offer))
        self.held[offer.exam] = offer.sha256
        self._wanted.remove(offer)
        log.info("The office has sent the exam %s.", offer.exam)

    def _refuse(self, offer: Offer, reason: str) -> None:
        self._draft(offer).unlink(missing_ok=True)
        self._wanted.remove(offer)
        self.faults[offer.exam] = reason
        detail = f"{offer.exam}: {reason}. The office has been told, and the box goes on with what it had."
        self._health.alarm("refused-pack", "An exam from the office was refused", detail)

    def _fetched(self, offer: Offer) -> int:
        draft = self._draft(offer)
        return draft.stat().st_size if draft.exists() else 0

    def _draft(self, offer: Offer) -> Path:
        return self._folder.exams / f".{PREFIX}{offer.sha256}"  # hidden, so not loaded, and kept over a restart

    def _place(self, offer: Offer) -> Path:
        # An exam's id is any text, and so no name for a file.
        return self._folder.exams / f"{PREFIX}{hashlib.sha256(offer.exam.encode()).hexdigest()[:12]}.zip"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
