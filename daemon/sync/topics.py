"""Every topic, and the payloads that come in."""

from dataclasses import dataclass

import pydantic


@dataclass(frozen=True)
class Topics:
    device: str

    @property
    def results(self) -> str:
        return f"gradebox/{self.device}/results"

    @property
    def receipts(self) -> str:
        return f"gradebox/{self.device}/receipts"

    @property
    def counts(self) -> str:
        return f"gradebox/{self.device}/counts"

    @property
    def status(self) -> str:
        return f"gradebox/{self.device}/status"


class Receipt(pydantic.BaseModel):
    id: str
    revision: int = pydantic.Field(strict=True, ge=1, lt=1 << 63)


RECEIPTS_JSON = pydantic.TypeAdapter(list[Receipt])
