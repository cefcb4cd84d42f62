"""Who wrote a test. A wrong id is the worst error there is, so any doubt leaves it to a person."""

import math
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from pipeline.exam import Candidate, ChoiceField
from pipeline.pack import Pack
from pipeline.readers.handwriting import UNCLEAR
from pipeline.records import Reading

# A handwritten id with no roster to check it against must be this sure, whole.
SURE_ALONE = 0.998
# With a roster, the best entry must be this sure against all other entries, and at least this likely by itself.
SURE_ON_ROSTER, PLAUSIBLE = 0.9995, 0.3
# What is granted to every reading that the model did not even list.
UNLISTED = 2e-5

SHORT = "The candidate's id leaves a place empty, and no roster or pattern of the exam rules out a longer one."


def identify(pack: Pack, sticker: Reading | None, readings: Mapping[str, Reading]) -> Reading | None:
    """None for an anonymous exam."""
    source = pack.exam.candidate
    if source is None:
        return None
    if source.barcode:
        reading = sticker or Reading(None, 0.0, "The page with the candidate's sticker is missing.")
    elif any(name not in readings for name in source.fields):
        reading = Reading(None, 0.0, "The page with the candidate's id is missing.")
    else:
        reading = _from_fields(pack, source, readings)
    if not reading.review and source.pattern and not source.pattern.fullmatch(str(reading.value)):
        return replace(reading, reason="The candidate's id does not have the form that the exam sets.")
    return reading


def _from_fields(pack: Pack, source: Candidate, readings: Mapping[str, Reading]) -> Reading:
    names = source.fields
    parts = [readings[name] for name in names]
    texts = ["".join(part.value or "") for part in parts]
    whole = Reading("".join(texts), math.prod(part.confidence for part in parts))
    written = [
        part
        for name, part in zip(names, parts, strict=True)
        if not isinstance(pack.exam.field_by_id[name], ChoiceField)
    ]
    for name, part in zip(names, parts, strict=True):
        # A roster can settle unclear handwriting, and nothing else.
        if part.review and not (pack.roster and part.reason == UNCLEAR):
            return replace(whole, reason=f"Part {name} of the candidate's id is in doubt. {part.reason}")
    filled = [index for index, text in enumerate(texts) if text]
    if not filled:
        return replace(whole, reason="The candidate's id is not filled in.")
    if len(filled) <= filled[-1] - filled[0]:
        return replace(whole, reason="The candidate's id has a gap in it.")
    if len(filled) < len(texts) and not _may_be_short(texts, pack, source):
        return replace(whole, reason=SHORT)
    # A roster can rule out the listed rivals, but not the rest, such as a digit that may be written over.
    explained = (part.confidence + sum(chance for _, chance in part.rivals if pack.roster) for part in written)
    if math.prod(explained) < SURE_ALONE:
        return replace(whole, reason="The handwritten id is not clear enough to rely on.")
    return _checked_on_roster(whole, parts, texts, pack.roster) if pack.roster else whole


def _may_be_short(texts: Sequence[str], pack: Pack, source: Candidate) -> bool:
    """A roster or a pattern is then checked as for any id."""
    if not pack.roster:
        return source.pattern is not None
    short, fuller = "".join(texts), "".join(re.escape(text) or ".?" for text in texts)
    longer = (entry for length, ids in pack.roster_by_length.items() if length > len(short) for entry in ids)
    return (short in pack.roster) + sum(bool(re.fullmatch(fuller, entry)) for entry in longer if short in entry) <= 1


def _checked_on_roster(whole: Reading, parts: Sequence[Reading], texts: Sequence[str], roster: Set[str]) -> Reading:
    if whole.value not in roster:
        return replace(whole, reason="The candidate's id is not on the roster.")
    others = {"": 1.0}
    for part, text in zip(parts, texts, strict=True):
        choices = [(text, part.confidence), *part.rivals]
        grown = {start + more: chance * also for start, chance in others.items() for more, also in choices}
        others = {text: chance for text, chance in grown.items() if chance > UNLISTED / 100}
    rivalry = UNLISTED + sum(chance for text, chance in others.items() if text != whole.value and text in roster)
    confidence = whole.confidence / (whole.confidence + rivalry)
    if whole.confidence < PLAUSIBLE or confidence < SURE_ON_ROSTER:
        return replace(whole, reason="The handwritten id could also be that of another candidate on the roster.")
    return replace(whole, confidence=confidence)
