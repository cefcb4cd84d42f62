"""What a box lost of a test when it was restored from a backup."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.results import Result

Signed = Mapping[str, Any]  # a value, and who decided on it when


def _decisions(result: Result) -> dict[str | None, Signed]:
    """By field, and under None that on the candidate."""
    found: dict[str | None, Signed] = {
        name: {key: answer.get(key) for key in ("value", "points", "by")} | {"at": answer.get("at") or ""}
        for name, answer in result.get("answers", {}).items()
        if answer.get("by")
    }
    if typed := result.get("candidate_override"):
        found[None] = {"value": result["candidate"], "points": None, "by": typed["by"], "at": typed["at"]}
    return found


def lost_decisions(lost: Result, now: Result) -> list[str | None]:
    """The fields on which a person had decided in the lost revision, and nobody has since. None is the candidate."""
    since = _decisions(now)
    return [name for name, decided in _decisions(lost).items() if not _stands(decided, since.get(name))]


def _stands(decided: Signed, since: Signed | None) -> bool:
    if since is None:
        return False
    return bool(
        (since["value"], since["points"]) == (decided["value"], decided["points"]) or since["at"] > decided["at"]
    )


def describe(lost: Result, now: Result, earlier: Sequence[Result] = ()) -> str | None:
    """What a person must do again, or None. `earlier` are the revisions that came before the lost one."""
    if lost.get("withdrawn") or now.get("withdrawn"):
        if lost.get("withdrawn") and now.get("withdrawn"):
            return None
        before, after = ("counted", "is withdrawn") if now.get("withdrawn") else ("was voided or merged", "counts")
        return f"This test {before} before the box was restored, and {after} now."
    losses = [f"the decision on {name or 'the id'}" for name in lost_decisions(lost, now)]
    once, kept = [_decisions(result) for result in earlier], _decisions(lost)
    for name, decided in _decisions(now).items():
        if name not in kept and any(decisions.get(name) == decided for decisions in once):
            losses.append(f"the undoing of the decision on {name or 'the id'}")
    if lost["exam"] == now["exam"]:
        losses += [f"page {page}" for page in now["missing_pages"] if page not in lost["missing_pages"]]
    return f"The box's restore has lost {', '.join(losses)}." if losses else None
