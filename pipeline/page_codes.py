"""What the text of a page's QR code means."""

import re
from dataclasses import dataclass

from pipeline.exam import Exam


@dataclass(frozen=True)
class PageCode:
    page: int
    copy: str | None = None


def parse_page_code(exam: Exam, text: str) -> PageCode | None:
    if exam.page_codes:
        return next((PageCode(page) for page, code in exam.page_codes.items() if code == text), None)
    if not exam.page_code:
        return None
    slots = {"{exam}": re.escape(exam.id), "{page}": r"(?P<page>[0-9]{1,4})", "{copy}": r"(?P<copy>.+?)"}
    pattern = "".join(slots.get(part) or re.escape(part) for part in re.split(r"(\{\w+\})", exam.page_code))
    match = re.fullmatch(pattern, text)
    return PageCode(int(match["page"]), match.groupdict().get("copy")) if match else None
