"""With a file for each page and no serials, the order of the files decides whose each page is."""

import json
import os
import random
import shutil
import uuid
from datetime import datetime, timedelta

import pytest

from daemon.order import by_name, family, leaps
from daemon.trials.stacks import tiff
from tests.daemon.bench import faults, outline, whole
from tests.daemon.test_commands import run

# Taken for counters, these put A's first two pages before B's last two.
TWELVE_HOURS = ["11.59.58 AM", "11.59.59 AM", "12.00.01 PM", "12.00.02 PM", "12.59.58 PM", "12.59.59 PM"]
TWELVE_HOURS += ["1.00.01 PM", "1.00.02 PM"]
RANDOM = ["10731", "23904", "71288", "80417", "92650", "98013", "35126", "46879"]
UUIDS = sorted(str(uuid.UUID(int=random.Random(seed).getrandbits(128))) for seed in range(8))
UUIDS = [UUIDS[index] for index in (0, 1, 4, 5, 6, 7, 2, 3)]


def write(folder, names, pages, seconds_apart=0.0):
    paths = [folder / f"Scan {name}.tif" for name in names]
    for index, (path, page) in enumerate(zip(paths, pages, strict=True)):
        path.write_bytes(tiff([page]))
        os.utime(path, (1e9 + index * seconds_apart,) * 2)
    return paths


def graded(exam, *paths):
    outcome = run("grade", "--exam", exam, "--jsonl", "--workers", 1, *paths)
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def assert_nobody_has_anothers_pages(results, paths):
    owner = {path.name: index // 4 for index, path in enumerate(paths)}
    assert sum(len(result["pages"]) for result in results) == len(paths)
    assert all(len({owner[page["file"]] for page in result["pages"]}) == 1 for result in results)


@pytest.mark.parametrize(
    "style",
    [
        "Scan %Y-%m-%d at %-I.%M.%S\N{NARROW NO-BREAK SPACE}%p",
        "%m-%d-%Y %I_%M_%S %P",
        "%Y-%m-%d-%I-%M-%S-%p",
        "%-d.%-m.%Y. %H.%M.%S",
        "Untitled_%m%d%Y_%I%M%S%p",
        "DOC%d%m%Y%H%M%S",
        "img%Y%m%d_%H%M%S20",
        "%Y%m%d%H%M%S123_0001",
        "SKM_C368%y%m%d%H%M%S",
        "%s",
        "Scan %b %-d, %Y at %-I.%M.%S %p",
        "%d%b%Y_%H%M%S",
        "%d%b%Y%H%M%S",
        "%Y-%b-%d %H.%M.%S",
        "%-d %B %Y %H-%M-%S",
        "room 12 %B %-d %Y %H-%M-%S",
        "%a %d-%^b-%y %H.%M.%S",
        "%b%d%y_%H%M%S",
        "%d.%m.%y %H.%M.%S",
        "%-m-%-d-%y %I_%M_%S %p",
        "%y-%m-%d_%H-%M-%S",
        "DOC%m%d%y%H%M%S",
        "IMG_%d%m%y_%H%M%S",
        "%y%m%d%H%M%S",
        "%Y%m%d_%H%M%S_{random}",
    ],
)
@pytest.mark.parametrize("start", ["2027-01-31 23:58", "2026-12-31 23:58", "2027-02-01 11:58", "2027-02-01 12:58"])
def test_times_in_names_are_not_ordered_as_a_counter(style, start):
    moments = [datetime.fromisoformat(start) + timedelta(seconds=7 * step) for step in range(40)]
    noise = random.Random(0)
    names = [f"{moment.strftime(style).format(random=noise.randbytes(3).hex())}.jpg" for moment in moments]
    assert by_name(sorted(names)) == names
    assert sum(leaps(names)) <= start.endswith("23:58")


@pytest.mark.parametrize(
    "names",
    [
        "2 10 100 1000",
        "p98 p99 p100 p1000 p1001",
        "scan scan_2 scan(3)",
        "a b c",
        "first_half other_half",
        "001_recto 001_verso 002_recto",
        "SCN_0999 SCN_1000 SCN_1002",
        "0104_2015 0104_2016",
        "010130 010131 010132",
        "10.05.59 10.06.03 10.06.20",
        "mark_1_20 mark_1_21 mark_2_01",
        "BRW3C2AF4A1B2C3_004123 BRW3C2AF4A1B2C3_004124",
        "doc00012320270104152233 doc00012420270104152241",
    ],
)
def test_ordinary_names_do_not_leap(names):
    assert not any(leaps([f"{name}.tif" for name in names.split()]))


@pytest.mark.parametrize(
    "names",
    [
        "DOC010427,DOC010427-001,DOC010527,DOC010527-001",
        "270104,270104_1,270105,270105_1",
        "04012027,04012027_1,05012027_1",
        "Scan 4 Jan 2027,Scan 4 Jan 2027 (2),Scan 5 Jan 2027",
        "scan_100541_1,scan_100840_1",
    ],
)
def test_what_looks_like_a_date_in_some_names_does_not_part_them_from_the_rest(names):
    names = [f"{name}.tif" for name in names.split(",")]
    assert by_name(reversed(names)) == names


@pytest.mark.parametrize("stem", ["Jan4_", "maths_May_12_", "4Jan_"])
def test_a_counter_after_a_months_name_is_no_year(stem):
    names = [f"{stem}{number}.tif" for number in range(1, 131)]
    assert (by_name(sorted(names)), len(set(map(family, names)))) == (names, 1)


def test_an_unreadable_file_does_not_part_a_counter_that_bears_its_name(bench, a, b):
    bench.start(patience_seconds=0.1).drop("scan_1.tif", b"II*\0junk" * 10)
    bench.until(lambda: bench.results)
    for number, page in enumerate(a.pages + b.pages, 2):
        bench.drop(f"scan_1_{number}.tif", [page]), bench.settle()
    assert outline(bench.results[1:]) == whole(a, b)


@pytest.mark.parametrize(("pause", "status"), [(1, "complete"), (30, "erroneous")])
def test_two_double_feeds_doubt_the_booklets_between_them_only_if_they_may_be_a_loads_ends(
    bench, sample_exam, booklet, pause, status
):
    pages = [page for number in range(1, 7) for page in booklet(number).pages]
    del pages[18:20], pages[4:6]
    for index, path in enumerate(write(bench.inbox, range(len(pages)), pages)):
        os.utime(path, (1e9 + index + pause * ((index >= 4) + (index >= 16)),) * 2)
    for results in (bench.start().settle(), graded(sample_exam, bench.inbox)):
        statuses = [result["status"] for result in results if len(result["pages"]) == 4]
        assert statuses == ["complete", status, status, "complete"]


def test_counters_of_three_parts_are_no_dates():
    names = ["1_1_01.tif", "1_2_01.tif", "2_1_01.tif"]
    assert by_name(reversed(names)) == names


@pytest.mark.parametrize("style", ["%d-%b-%Y %H%M%S", "%d.%m.%y %H%M%S"])
def test_a_booklet_that_is_scanned_across_the_end_of_a_month_stays_whole(bench, sample_exam, a, b, style):
    moments = [datetime(2027, 1, 31, 23, 59, 57) + timedelta(seconds=2 * step) for step in range(8)]
    write(bench.inbox, [moment.strftime(style) for moment in moments], a.pages + b.pages)
    assert outline(bench.start().settle()) == whole(a, b)
    assert outline(graded(sample_exam, bench.inbox)) == whole(a, b)


@pytest.mark.parametrize("symbols", ["0123456789", "0123456789abcdef", "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGH"])
@pytest.mark.parametrize("length", [6, 8, 32])
def test_random_names_leap_even_where_two_are_close(symbols, length):
    rng = random.Random(1)
    assert all(leaps(by_name({f"scan_{''.join(rng.choices(symbols, k=length))}.jpg" for _ in range(300)})))


def test_twelve_hour_times_do_not_swap_two_peoples_pages(bench, sample_exam, a, b):
    write(bench.inbox, TWELVE_HOURS, a.pages + b.pages)
    assert outline(bench.start().settle()) == whole(a, b)
    assert outline(graded(sample_exam, bench.inbox)) == whole(a, b)


@pytest.mark.parametrize("names", [TWELVE_HOURS, RANDOM, UUIDS], ids=["twelve hours", "numbers", "uuids"])
def test_pages_that_come_one_by_one_keep_their_order_whatever_their_names(bench, a, b, names):
    bench.start()
    for name, page in zip(names, a.pages + b.pages, strict=True):
        bench.drop(f"Scan {name}.tif", [page])
        bench.settle(), bench.turn_for(0.2)
    assert outline(bench.results) == whole(a, b)


@pytest.mark.parametrize("names", [RANDOM, UUIDS], ids=["numbers", "uuids"])
def test_a_backlog_with_random_names_goes_by_its_times(bench, a, b, names):
    write(bench.inbox, names, a.pages + b.pages, seconds_apart=2)
    assert outline(bench.start().settle()) == whole(a, b)


@pytest.mark.parametrize("copied", ["at once", "slowly, by the alphabet", "with its times, while the box looks on"])
def test_random_names_in_a_copied_folder_do_not_swap_two_peoples_pages(bench, a, b, tmp_path, copied):
    paths = write(tmp_path, RANDOM, a.pages + b.pages, seconds_apart=2)
    if "looks on" in copied:
        bench.start()
    for index, path in enumerate(sorted(paths)):
        if "looks on" not in copied:
            os.utime(path, (1e9 + index * ("slowly" in copied),) * 2)
        path.rename(bench.inbox / path.name)
        if "looks on" in copied:
            bench.settle()
    assert_nobody_has_anothers_pages(bench.start().settle(), paths)
    assert bench.events == ["no-order"]


def test_random_names_copied_slowly_without_their_times_do_not_swap_two_peoples_pages(bench, a, b, tmp_path):
    paths = write(tmp_path, RANDOM, a.pages + b.pages)
    bench.start()
    for index in (0, 5, 2, 7, 3, 1, 4, 6):
        shutil.copy(paths[index], bench.inbox)
        bench.settle(), bench.turn_for(0.2)
    assert {result["status"] for result in bench.results} <= {"incomplete", "erroneous"}
    assert "do not tell their order" in bench.results[0]["faults"][0]["message"]


def test_sheets_in_reverse_order_with_a_file_for_each_page_do_not_swap_two_peoples_pages(
    bench, sample_exam, a, b, booklet
):
    pages = [person.pages[index] for person in (a, b, booklet(3)) for index in (2, 3, 0, 1)]
    bench.start()
    for number, page in enumerate(pages):
        bench.drop(f"scan_{number}.tif", [page]), bench.settle()
    for results in (bench.results, graded(sample_exam, bench.inbox)):
        assert [faults(result) for result in results if len(result["pages"]) == 4] == [["out-of-step"]] * 2


def test_grade_does_not_swap_pages_that_have_random_names(tmp_path, sample_exam, a, b, caplog):
    paths = write(tmp_path, RANDOM, a.pages + b.pages)
    assert (outline(graded(sample_exam, *paths)), caplog.text) == (whole(a, b), "")
    assert_nobody_has_anothers_pages(graded(sample_exam, tmp_path), paths)
    assert "do not tell their order" in caplog.text


def test_grade_does_not_swap_pages_that_a_shell_has_put_10_before_2(tmp_path, sample_exam, a, b, booklet):
    paths = write(tmp_path, range(1, 13), a.pages + b.pages + booklet(3).pages)
    assert_nobody_has_anothers_pages(graded(sample_exam, *sorted(paths)), paths)


def test_two_scanners_in_one_folder_do_not_swap_two_peoples_pages(bench, a, b):
    bench.start()
    files = [("left_41", a.pages[:2]), ("right_7", b.pages[:2]), ("left_42", a.pages[2:]), ("right_8", b.pages[2:])]
    for name, pages in files:
        bench.drop(f"{name}.tif", pages), bench.settle()
    assert all(len({page["file"][0] for page in result["pages"]}) == 1 for result in bench.results)
    assert "Give each scanner a folder" in bench.page


def test_fronts_and_backs_with_names_of_their_own_are_one_scanners(bench, a):
    bench.start()
    for name, page in zip(["s1_front", "s1_back", "s2_front", "s2_back"], a.pages, strict=True):
        bench.drop(f"{name}.tif", [page]), bench.settle()
    assert outline(bench.results) == whole(a)


def test_files_that_are_dropped_again_are_no_second_scanner(bench, a):
    bench.start()
    files = [("scan_1", 0), ("again_1", 0), ("scan_2", 1), ("again_2", 1), ("scan_3", 2), ("scan_4", 3)]
    for name, page in files:
        bench.drop(f"{name}.tif", [a.pages[page]]), bench.settle()
    assert outline(bench.results) == whole(a)
