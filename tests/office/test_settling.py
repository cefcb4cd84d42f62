"""Duplicates, the roster, overrides, and the running totals behind the fleet page."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daemon.office import settling
from daemon.office.fleet import fleet
from daemon.office.store import OfficeFolder, boxes, candidates, tests
from daemon.sync.messages import Counts
from tests.office.desk import deliver, gradebox, held, result

SIGNED = {"by": "ana", "at": "2027-01-02T10:00:00+00:00"}

# Written by the first version of the schema, and never to be written again: an office, and the results that it gave.
FIRST_VERSION = Path(__file__).with_name("first-version.zip")


def overview(folder):
    with folder.read() as db:
        return fleet(db)


def outline(folder):
    return [(each["device"], each["candidate"], each["final"]) for each in held(folder)]


def test_one_candidate_at_two_centres_is_flagged_until_settled_and_the_choice_lapses_with_its_cause(folder):
    deliver(folder, "north", result("same-id")), deliver(folder, "south", result("same-id"))
    assert outline(folder) == [("north", "007", False), ("south", "007", False)]
    with folder.change() as db:
        settling.keep(db, "ana", tests.get(db, "south", "same-id"))
    deliver(folder, "north", result("same-id", 2, score=1))
    assert (outline(folder), overview(folder).duplicates) == ([("south", "007", True)], 0)
    deliver(folder, "south", result("same-id", 2, candidate="008"))
    assert outline(folder) == [("north", "007", True), ("south", "008", True)]


def test_a_rescanned_stack_is_settled_in_bulk_except_where_something_would_be_lost(folder):
    sheet = {"q1": ["A"], "q2": "12"}
    deliver(folder, "dead", *(result(name, 1, name, sheet) for name in "1234"))
    deliver(folder, "spare", result("a", 1, "1", sheet), result("b", 1, "2", sheet | {"q2": "72"}))
    deliver(folder, "spare", result("c", 1, "3", {"q1": ["A"]}, status="incomplete"))
    settle = ("fleet", "settle", "--data", folder.root, "dead")
    assert "Settled 1 candidates. 2 have" in gradebox(*settle, "--keep", "spare")
    assert [row[:2] for row in outline(folder) if row[2]] == [("dead", "4"), ("spare", "1")]
    assert "Set aside 3" in gradebox(*settle, "--all", "X")
    assert "Brought back 4" in gradebox(*settle, "--undo")
    assert overview(folder).duplicates == 3


def test_the_same_revision_with_other_content_is_never_ignored(folder):
    deliver(folder, "box", result(), dict(reversed(result().items())))
    assert overview(folder).conflicts == 0
    deliver(folder, "box", result(answers={"q1": ["C"]}))
    assert (overview(folder).conflicts, outline(folder)) == (1, [("box", "007", False)])
    deliver(folder, "box", result(revision=2, answers={"q1": ["C"]}))
    assert (overview(folder).conflicts, held(folder)[0]["answers"]["q1"]["value"]) == (0, ["C"])


def test_the_roster_says_who_is_missing_and_who_is_unexpected(folder, sample_exam, tmp_path):
    deliver(folder, "box", *(result(name, 1, name, exam="DEMO") for name in ("01", "03", "04", "09")))
    rows = ["candidate;centre;absent", "01;north;", "02;North;", "03;North;yes", "04;South;", "05;South;x"]
    (tmp_path / "roster.csv").write_text("\n".join(rows))
    gradebox("fleet", "publish", "--data", folder.root, sample_exam)
    gradebox("fleet", "amend", "--data", folder.root, "DEMO", "--roster", tmp_path / "roster.csv")
    with folder.change() as db:
        boxes.set_centre(db, "box", "North")
        kinds = ("found", "missing", *candidates.UNEXPECTED)
        found = {kind: [row["candidate"] for row in candidates.standing(db, "DEMO", kind)] for kind in kinds}
    assert found == {"found": ["01"], "missing": ["02"], "absent": ["03"], "elsewhere": ["04"], "unlisted": ["09"]}
    assert "1 missing, 3 unexpected" in gradebox("fleet", "status", "--data", folder.root, code=1)


@pytest.mark.parametrize(("listed", "typed"), [("Чачак", "ЧАЧАК"), ("Niš 2", "NIS\N{COMBINING CARON}  2 ")])
def test_a_centre_in_other_capitals_is_not_another_centre(folder, listed, typed):
    for device, centre in [("a", listed), ("b", typed)]:
        deliver(folder, device, result(candidate=device))
        with folder.change() as db:
            boxes.set_centre(db, device, centre)
    with folder.change() as db:
        candidates.set_roster(db, "X", [("a", listed, False), ("b", listed, False)])
    (exam,) = overview(folder).exams
    assert (exam.standings, len(exam.centres)) == ({"found": 2}, 1)


def test_a_centre_has_closed_when_all_its_boxes_have(folder):
    for device, centre, closed in [("a", "North", True), ("b", "North", False), ("c", "South", True)]:
        deliver(folder, device, result(candidate=device))
        with folder.change() as db:
            boxes.set_centre(db, device, centre)
            boxes.take_counts(
                db, device, Counts(complete=1, incomplete=0, erroneous=0, closed={"X": SIGNED} if closed else {})
            )
    (exam,) = overview(folder).exams
    assert (list(exam.centres), exam.closed) == (["North", "South"], ["South"])


def test_only_changes_to_sure_readings_and_ids_are_overrides(folder):
    def decided(value, machine_review):
        return {"value": value, "review": False, "machine_value": "1", "machine_review": machine_review, **SIGNED}

    answers = {"changed": decided("7", False), "confirmed": decided("1", False), "reviewed": decided("7", True)}
    deliver(folder, "box", result(candidate_override={"machine_value": "001", **SIGNED}) | {"answers": answers})
    deliver(folder, "box", result("u", 1, "8", candidate_override={"machine_value": None, **SIGNED}))
    assert overview(folder).overrides == [{"device": "box", "by": "ana", "answers": 1, "ids": 1, "typed": 1}]
    deliver(folder, "box", result(revision=2), {"id": "u", "revision": 2, "withdrawn": True})
    assert overview(folder).overrides == []


@settings(max_examples=25)
@given(
    st.lists(st.tuples(*map(st.sampled_from, ["ab", "tuv", [1, 2, 3], ["1", "2", None, "gone", "keep"]])), min_size=1)
)
def test_the_running_totals_always_match_the_tests(tmp_path_factory, steps):
    folder = OfficeFolder(tmp_path_factory.mktemp("office"))
    for device, test, revision, what in steps:
        deliver(folder, device, result(test, revision, what, withdrawn=what == "gone"))
        with folder.change() as db:
            for rivals in list(settling.duplicates(db)) if what == "keep" else ():
                settling.keep(db, "ana", rivals[-1])
    results, found = held(folder), overview(folder)
    per_candidate = Counter(each["candidate"] for each in results if each["candidate"])
    assert sum(exam.tests for exam in found.exams) == len(results)
    assert found.duplicates == sum(count > 1 for count in per_candidate.values())


def test_an_office_of_the_first_version_opens_and_works_on(folder, tmp_path):
    shutil.unpack_archive(FIRST_VERSION, tmp_path)
    deliver(folder, "north", result("new"))
    *old, new = held(folder)
    for before, now in zip(json.loads((tmp_path / "results.json").read_text()), old, strict=True):
        assert all(before[key] == now[key] for key in ("id", "device", "candidate", "answers", "score", "final"))
    assert (new["id"], overview(folder).duplicates) == ("new", 1)
