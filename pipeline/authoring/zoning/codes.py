"""Works out the pattern of a form's page codes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# What compose and stamp print: the exam, a serial of four digits or more, and the page.
WITH_SERIAL = re.compile(r"([^/{}]+)/\d{4,}/\{page\}")
PLAIN = re.compile(r"([^{}]+?)([/|:;_ -])\{page\}")


@dataclass(frozen=True)
class Codes:
    exam: str | None = None
    pattern: str | None = None
    by_page: dict[int, str] | None = None


def infer_codes(texts: Mapping[int, Sequence[str]]) -> Codes:
    """`texts` holds what was read on each page that needs a code. A page may carry other codes too, such as a link."""
    read = {page: found for page, found in texts.items() if found}
    candidates = [{pattern for text in found for pattern in _patterns(text, page)} for page, found in read.items()]
    if candidates and 2 * len(read) > len(texts) and (shared := set.intersection(*candidates)):
        pattern = max(sorted(shared), key=lambda pattern: pattern.index("{page}"))
        if match := WITH_SERIAL.fullmatch(pattern):
            return Codes(match[1], "{exam}/{copy}/{page}")
        if match := PLAIN.fullmatch(pattern):
            return Codes(match[1], f"{{exam}}{match[2]}{{page}}")
        return Codes(None, pattern)
    everywhere = [text for found in texts.values() for text in found]
    own = {page: [text for text in found if everywhere.count(text) == 1] for page, found in texts.items()}
    return Codes(by_page={page: found[0] for page, found in own.items()} if own and all(own.values()) else None)


def _patterns(text: str, page: int) -> list[str]:
    places = [] if "{" in text else re.finditer(rf"(?<!\d){page}(?!\d)", text)
    return [f"{text[: place.start()]}{{page}}{text[place.end() :]}" for place in places]
