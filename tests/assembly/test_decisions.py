"""People's decisions, laid over assembly."""

from dataclasses import replace

import pytest

from pipeline.assembly import Act, Decision, cut, group
from pipeline.assembly.decisions import READ_OTHERWISE
from pipeline.records import Fault, Reading, Severity
from tests.assembly.desk import booklets, ink_by_name, pages_of, records, sheet, writers


def decided(files, *decisions, exam=None):
    """Each decision comes with the indexes, in the order of scanning, of the pages that hold it."""
    exam, pages = exam or booklets(), pages_of(records(files) if isinstance(files, str) else files)
    held = {
        page.position: tuple(replace(each, order=order) for order, (at, each) in enumerate(decisions) if index in at)
        for index, page in enumerate(pages)
    }
    with ink_by_name():
        runs = [
            replace(run, pages=tuple(replace(page, decisions=held[page.position]) for page in run.pages))
            for run in cut(pages, exam)
        ]
        tests = group(runs, exam)
    assert sorted(page.position for test in tests for page in test.pages) == sorted(held)
    return tests


def outline(tests):
    return [(test.candidate, "void" if test.is_void else test.status, len(test.pages)) for test in tests]


def typed(candidate, over=""):
    return Decision(Act.CANDIDATE, over, candidate)


def test_discarding_pages_does_not_join_its_neighbours():
    tests = decided("A1 A2 B1 B2 B3 B4", ([2, 3], Decision(Act.DISCARD, "x")))
    assert [writers(test) for test in tests if not test.is_void] == [{"A"}, {"B"}]
    assert outline(tests) == [("A", "incomplete", 2), (None, "void", 2), (None, "erroneous", 2)]


def test_a_typed_id_holds_for_a_rescan_that_bears_the_old_one():
    (test,) = decided("A1 A2 A3 A4 | A1 A2 A3 A4", ([0], typed("Z", over="A")))
    assert (test.candidate, test.read_candidate, test.status) == ("Z", "A", "complete")


def test_a_typed_id_never_hides_a_sticker_that_the_person_did_not_see():
    files = [[sheet("A", page, copy="1")] for page in (2, 3, 4, 1)]
    assert outline(decided(files[:3], ([0], typed("Z")), exam=booklets(copies=True))) == [("Z", "incomplete", 3)]
    assert outline(decided(files, ([0], typed("Z")), exam=booklets(copies=True))) == [(None, "erroneous", 4)]


def test_a_typed_id_that_another_paper_has_flags_both():
    assert [test.status for test in decided("A1 A2 A3 A4 B1 B2 B3 B4", ([4], typed("A", "B")))] == ["erroneous"] * 2


def test_a_moved_page_leaves_behind_what_was_decided_about_its_test():
    moved = [([0, 1, 2], Decision(Act.KEEP, "t")), ([3], Decision(Act.MOVE, "t"))]
    assert outline(decided("A1 A2 A4 | A3", ([3], typed("Z")), *moved)) == [("A", "complete", 4)]


@pytest.mark.parametrize(("act", "status"), [(Act.KEEP, "erroneous"), (Act.VOUCH, "complete")])
def test_only_vouching_settles_a_doubt_about_whose_pages_they_are(act, status):
    first, second = decided("A1 A3 A2 A4 B2 B3", ([0, 1, 2, 3], Decision(act, "t")))
    assert (first.status, second.status) == (status, "erroneous")


def test_accepting_some_missing_pages_does_not_accept_others():
    accepted = ([0], Decision(Act.MISSING, value=[4]))
    assert decided("A1 A2 A3", accepted)[0].accepted_missing
    assert not decided("A1 A2 A3", accepted, ([1], Decision(Act.DISCARD, "x")))[0].accepted_missing


def test_a_crumpled_page_can_be_read_by_hand():
    files = records("A1 A2 A3 A4")
    faults = (Fault("deformed", Severity.ERROR, ""),)
    files[0][1] = replace(files[0][1], faults=faults, readings={"q2": Reading("", 0, "No fit.")})
    before, after = decided(files)[0], decided(files, ([1], Decision(Act.BY_HAND)))[0]
    assert (before.status, after.status, after.readings["q2"].review) == ("erroneous", "complete", True)


@pytest.mark.parametrize(
    ("again", "value", "reason"),
    [(Reading("1", 0.5, "Unclear."), "7", None), (Reading("1", 1), "7", None), (Reading("4", 1), "4", READ_OTHERWISE)],
)
def test_a_review_outlasts_a_rescan_unless_that_shows_something_new(again, value, reason):
    files = records("A1 A2 A3 A4 | A1 A2 A3 A4")
    files[0][1] = replace(files[0][1], readings={"q2": Reading("1", 0.5, "Unclear.")})
    files[1][1] = replace(files[1][1], readings={"q2": again})
    (test,) = decided(files, ([1], Decision(Act.ANSWER, "q2", "7", seen="1")))
    assert (test.readings["q2"].value, test.readings["q2"].reason) == (value, reason)
