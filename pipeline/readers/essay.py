"""Essays have no reading: a person awards the points."""

from collections.abc import Sequence

from pipeline.exam import EssayField
from pipeline.pack import Pack
from pipeline.records import Reading
from pipeline.vision.blank import Blank
from pipeline.vision.overlay import Overlay


class EssayReader:
    def __init__(self, pack: Pack, blank: Blank, fields: Sequence[EssayField]) -> None:
        self._fields = fields

    def read(self, overlay: Overlay) -> dict[str, Reading]:
        return {field.id: Reading(None, 1.0) for field in self._fields}
