"""The rules of docs/assembly.md, one stack at a time. A1 is page 1 of A, _ a blank, ? a stranger, | a new file."""

from dataclasses import replace
from random import Random

import pytest

from pipeline.assembly import Page, Position, cut, group
from pipeline.records import Reading
from tests.assembly.desk import assemble, booklets, ink_by_name, pages_of, records, sheet, writers


def summary(tests):
    """Each test as its status, then its pages in order."""

    def name(page):
        return next((f"{reading.value}{page.number}" for reading in page.record.readings.values()), "?")

    return [" ".join([test.status, *map(name, test.pages)]) for test in tests]


def codes(test):
    return [fault.code for fault in test.faults]


A, B = "complete A1 A2 A3 A4", "complete B1 B2 B3 B4"


@pytest.mark.parametrize(
    ("stack", "expected"),
    [
        pytest.param("A1 A2 A3 A4 B1 B2 B3 B4", [A, B], id="in order"),
        pytest.param("A1 A3 A2 A4 B1 B2 B3 B4", [A, B], id="shuffled between sound neighbours"),
        pytest.param("B4 B3 B2 B1 A4 A3 A2 A1", [B, A], id="reversed stack"),
        pytest.param("A1 A2 A3 A4 | B4 B3 B2 B1", [A, B], id="turned round between files"),
        pytest.param("A1 A2 | A3 | A4 B1 B2 B3 B4", [A, B], id="runs on into the next file"),
        pytest.param("A1 _ A2 _ A3 _ A4 _", [A], id="blank backs"),
        pytest.param("A1 A2 A2 A3 A4 B1 B2 B3 B4", ["complete A1 A2 A2 A3 A4", B], id="page fed twice"),
        pytest.param("A1 A2 A3 A2 A3 A4", ["complete A1 A2 A2 A3 A3 A4"], id="fed again after a jam"),
        pytest.param("A1 A2 A3 | A2 A3 A4", ["complete A1 A2 A2 A3 A3 A4"], id="fed again in a new file"),
        pytest.param("A1 | A2 | A2 | A3 | A4", ["complete A1 A2 A2 A3 A4"], id="fed twice, a page a file"),
        pytest.param("A1 A2 A4 | A1 A2 A3 A4", ["complete A1 A1 A2 A2 A3 A4 A4"], id="rescanned at once"),
        pytest.param("A1|A2|A3|A1|A2|A3|A4", ["complete A1 A1 A2 A2 A3 A3 A4"], id="rescanned, a page a file"),
        pytest.param("A1 A3 A2 | A1 A2 A3 A4", ["complete A1 A1 A2 A2 A3 A3 A4"], id="shuffled, then rescanned"),
        pytest.param("A1 A2 A3 A4 | A2", [A, "erroneous A2"], id="lone page seen again"),
        pytest.param("A1|A2|A3|A4|B4|B3|B2|B1", [A, B], id="one booklet reversed, a page a file"),
        pytest.param("A1 A2 A3 B2 B3 B4", ["incomplete A1 A2 A3", "erroneous B2 B3 B4"], id="a number repeats"),
        pytest.param("A1 A2 | A4", ["incomplete A1 A2", "erroneous A4"], id="late page out of sequence"),
        pytest.param("A1 A2 A4 | A3", ["incomplete A1 A2 A4", "erroneous A3"], id="lone rescanned page"),
        pytest.param("A1 A2 ? A3 A4 B1 B2 B3 B4", [A, "erroneous ?", B], id="stranger within a booklet"),
        pytest.param("A1 A2 ? A4 B1 B2 B3 B4", ["erroneous A1 A2 A4 ?", B], id="unknown page in a gap"),
        pytest.param("A1 A2 ? ? ? B3 B4", ["erroneous A1 A2 ?", "erroneous ?", "erroneous B3 B4 ?"], id="strangers"),
    ],
)
def test_stack(stack, expected):
    assert summary(assemble(stack)) == expected


def test_pages_of_two_people_are_not_merged_when_shuffled_beside_a_lost_cover():
    shuffled, coverless = assemble("A1 A3 A2 B4 B2 B3 A4")
    assert (shuffled.status, coverless.status) == ("erroneous", "erroneous")
    assert "shuffled-beside-coverless" in codes(shuffled)


def test_a_shuffled_booklet_in_single_page_files_lends_no_page_to_its_neighbour():
    assert summary(assemble("A1|A4|A3|A2|B1|B2|B3|B4"))[-1] == B


def test_double_feed_names_the_missing_pages_and_their_neighbour():
    (test,) = assemble("A1 A4")
    assert (test.status, test.missing_pages) == ("incomplete", (2, 3))
    assert test.faults[0].message.startswith("Pages 2-3 are missing; page 1 is image 1 of scan_1.tif.")


def test_double_feed_across_two_booklets_shows_only_with_copy_serials():
    assert summary(assemble("A1 A2 B3 B4")) == ["complete A1 A2 B3 B4"]
    stack = [[sheet(person, page, copy=person) for person, page in zip("AABB", range(1, 5), strict=True)]]
    assert summary(assemble(stack, booklets(copies=True))) == ["incomplete A1 A2", "erroneous B3 B4"]


@pytest.mark.parametrize("stack", ["A1 A3 B1 B3 B4 B2 A4 A2", "A1 A3 B1 B3 A2 A4 B2 B4", "A1 A3 B1 B3 | B4 B2 A4 A2"])
def test_fronts_then_backs_are_not_guessed_across_passes(stack):
    for test in assemble(stack):
        assert test.status != "complete" or summary([test]) in ([A], [B])


def test_two_candidates_with_one_id_are_both_kept_and_flagged():
    tests = assemble(records("A1 A2 A3 A4 B1 B2 B3 B4", sticker="007"))
    assert [(test.candidate, test.status, codes(test)) for test in tests] == [
        ("007", "erroneous", ["duplicate-candidate"])
    ] * 2


def test_a_booklet_printed_twice_is_flagged_by_its_serial():
    tests = assemble(records("A1 A2 A3 A4 B1 B2 B3 B4", copy="17"), booklets(copies=True))
    assert ["duplicate-copy" in codes(test) for test in tests] == [True, True]


def test_a_rescan_is_the_same_test_and_its_pages_are_used():
    rescanned, other = assemble("A1 A2 A4 B1 B2 B3 B4 | A1 A2 A3 A4")
    assert (rescanned.status, other.status) == ("complete", "complete")
    assert (len(rescanned.pages), {page.file for page in rescanned.used}) == (7, {"scan_2.tif"})


def test_a_lone_page_completes_its_test_by_its_serial():
    assert summary(assemble(records("A1 A2 A4 | A3", copy="17"), booklets(copies=True))) == [A]


def test_a_page_whose_serial_is_unread_is_placed_only_if_it_holds_no_answer():
    (file,) = records("A1 A2 A3 A4", copy="17")
    file[3] = replace(file[3], copy=None)
    assert summary(assemble([file], booklets(copies=True))) == ["incomplete A1 A2 A3", "erroneous A4"]
    file[3] = replace(file[3], readings={})
    (test,) = assemble([file], booklets(copies=True, unanswered=(4,)))
    assert (test.status, len(test.pages)) == ("complete", 4)


def test_two_scans_that_are_read_differently_go_to_review():
    files = records("A1 A2 A3 A4 | A1 A2 A3 A4")
    files[1][2] = replace(files[1][2], readings={"q3": Reading("other", 1.0)})
    (test,) = assemble(files)
    assert [name for name, reading in test.readings.items() if reading.review] == ["q3"]


def test_a_repeat_is_no_refeed_without_ink_to_tell_or_on_an_anonymous_form():
    assert len(assemble(records("A1 A2 A2 A3 A4", ink=False))) == 2
    assert len(assemble("A1 A2 A3 A4 A1 A2 A3 A4", booklets(anonymous=True))) == 2


def test_neighbours_whose_ink_looks_alike_are_still_told_apart():
    (file,) = records("A1 A2 A3 A4 B1 B2 B3 B4 C1 C2 C3 C4")
    alike = [replace(record, fingerprint=str(record.page)) for record in file]
    assert summary(assemble([alike])) == [A, B, "complete C1 C2 C3 C4"]


def test_a_scanner_that_drops_blank_pages_leaves_tests_complete():
    tests = assemble("A1 A2 A3 B1 B2 B3 _", booklets(optional=(4,)))
    assert [(test.status, len(test.pages)) for test in tests] == [("complete", 3), ("complete", 4)]


@pytest.mark.parametrize("order", ["3412", "2143", "2341", "4123"])
def test_booklets_that_are_all_out_of_order_alike_do_not_lend_each_other_pages(order):
    sound = "S1 S2 S3 S4 | " if order != "2143" else "S4 S3 S2 S1 | "
    tests = assemble(sound + " ".join(who + page for who in "ABCDE" for page in order))
    assert [test.candidate for test in tests if test.status == "complete"] == ["S"]
    assert "out-of-step" in codes(tests[3])


def split(stack, pages_a_file):
    words = stack.split()
    return " | ".join(" ".join(words[at : at + pages_a_file]) for at in range(0, len(words), pages_a_file))


def graded_mixtures(tests):
    return summary(test for test in tests if test.status != "erroneous" and len(writers(test)) > 1)


@pytest.mark.parametrize("pages_a_file", [1, 2, 4, 8, 10])
@pytest.mark.parametrize("order", ["3412", "2143", "2341", "4123"])
@pytest.mark.parametrize("among_sound_loads", [False, True])
def test_a_load_that_is_out_of_step_lends_no_pages_however_it_is_split(order, pages_a_file, among_sound_loads):
    sound = "1234" if order != "2143" else "4321"
    first, last = (" ".join(who + page for page in sound) for who in "ST")
    load = split(" ".join(who + page for who in "ABCDEF" for page in order), pages_a_file)
    tests = assemble(f"{first} | {load} | {last}" if among_sound_loads else load)
    assert graded_mixtures(tests) == []
    assert [test.status for test in tests if test.candidate in ("S", "T")] == ["complete"] * 2 * among_sound_loads


@pytest.mark.parametrize("pages_a_file", [1, 2])
@pytest.mark.parametrize("order", ["3412", "2341", "4123"])
def test_a_load_that_is_out_of_step_is_known_by_the_pauses_round_it(order, pages_a_file):
    load = split(" ".join(who + page for who in "ABCDEF" for page in order), pages_a_file)
    running = range(3, 2 + 24 // pages_a_file)
    assert graded_mixtures(assemble(f"S1 S2 S3 S4 | {load} | T1 T2 T3 T4", same_feed=running)) == []


@pytest.mark.parametrize("lost", ["C1", "C2", "C3", "C4", "C1 C2", "C3 C4"])
@pytest.mark.parametrize("pages_a_file", [1, 100])
def test_a_lost_page_does_not_hide_that_a_stack_is_out_of_step(lost, pages_a_file):
    stack = " ".join(who + page for who in "ABCDEF" for page in "3412").replace(lost, "")
    assert graded_mixtures(assemble(split(stack, pages_a_file))) == []


def test_spreads_that_are_out_of_step_lend_no_pages():
    sides = [(who, pair) for who in "ABCDE" for pair in ((6, 3), (4, 5), (8, 1), (2, 7))]
    stack = [
        Page(Position(scan, 0, half), "", sheet(who, number), number, spread=True)
        for scan, (who, pair) in enumerate(sides)
        for half, number in enumerate(pair)
    ]
    with ink_by_name():
        assert graded_mixtures(group(cut(stack, booklets(8)), booklets(8))) == []


def test_two_double_feeds_put_no_booklet_between_them_in_doubt():
    pages = {"A": [1, 2, 5, 6, 7, 8], "B": range(1, 9), "C": [1, 2, 3, 4, 7, 8]}
    tests = assemble("|".join(f"{who}{page}" for who, own in pages.items() for page in own), booklets(8))
    assert [test.candidate for test in tests if test.status == "complete"] == ["B"]


@pytest.mark.parametrize("pages_a_file", [1, 100])
def test_two_lost_pages_are_not_taken_for_a_turn_of_the_stack(pages_a_file):
    tests = assemble(split("S1 S2 A2 B1 B2 C1 C2 D1", pages_a_file), booklets(2))
    assert graded_mixtures(tests) == []


def test_a_late_file_with_the_end_of_one_booklet_and_the_start_of_the_next_is_no_shuffled_booklet():
    stack = pages_of(records("A3 A4 B1 B2"))
    (alone,), (late,) = cut(stack, booklets()), cut(stack, booklets(), resumes=True)
    assert (codes(alone), codes(late)) == ([], ["out-of-step"])


def by_their_times(row, pages):
    stack = [replace(page, by_time=True) for page in pages_of([[record] for record in row])]
    with ink_by_name():
        return group(cut(stack, booklets(pages)), booklets(pages))


@pytest.mark.parametrize("pages", [2, 3, 4])
def test_pages_in_random_order_do_not_line_up_to_a_test(pages):
    row = [sheet(f"P{n}", page) for n in range(30) for page in range(1, pages + 1)]
    for seed in range(10):
        assert graded_mixtures(by_their_times(Random(seed).sample(row, len(row)), pages)) == []


@pytest.mark.parametrize("step", [1, -1])
def test_a_few_mishaps_among_random_names_put_no_other_booklet_in_doubt(step):
    fed = {3: (1, 2, 4), 8: (1, 3, 2, 4), 12: (1, 2, 2, 3, 4)}
    row = [sheet(f"P{n}", page) for n in range(20) for page in fed.get(n, (1, 2, 3, 4))]
    assert sum(test.status == "complete" for test in by_their_times(row[::step], 4)) == 18


def test_covers_that_are_scanned_apart_do_not_get_the_next_booklets_pages():
    tests = assemble("A1 B1 C1 | A2 A3 A4 B2 B3 B4 C2 C3 C4")
    assert (summary(tests)[2], codes(tests[2])) == ("erroneous C1 A2 A3 A4", ["two-passes"])


@pytest.mark.parametrize("stack", ["X3 X4 A1 A2 A3 A4 B1 B2 B3 B4 C1", "X3 X4 A1 A2 A3 A4 B1 B2 B3 B4 C1 C2 D1"])
def test_booklets_between_unrelated_fragments_are_sound(stack):
    assert summary(assemble(stack))[1:3] == [A, B]
