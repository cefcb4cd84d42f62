"""Rules of scoring, and tables as workbooks."""

import io
import re

import openpyxl
import pytest

from pipeline.errors import PackError
from pipeline.exam import Exam
from pipeline.form import prepare
from pipeline.pack import load_pack, parse_pack
from pipeline.pack.grades import parse_bands
from pipeline.pack.key import most_points, parse_key, score
from pipeline.pack.roster import Entrant, parse_roster
from pipeline.reports.marking import Rubric, waits_for
from pipeline.results import rescored
from tests.packs.test_packs import EXAM, KEY, RIGHT, ZONE, files, folder

ROWS = [{"id": f"row{n}", "question": "table", "type": "letter", **ZONE} for n in (1, 2)]
FULL = Exam.model_validate(EXAM | {"fields": [*EXAM["fields"], *ROWS, {"id": "essay", "type": "essay", **ZONE}]})


def key(rows):
    return parse_key(f"field,answer,points,penalty,tolerance,rule\n{rows}".encode(), FULL)


def workbook(*sheets, formats=()):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("rows", "values", "points"),
    [
        ("one,A,1,0.25", {"one": ("B",)}, -0.25),
        ("one,A,1,-0.25", {"one": ("B",)}, -0.25),
        ("one,A,1,0.25", {"one": ()}, 0),
        ("one,A,1,0.25", {}, 0),
        ("many,A B,3,,,partial", {"many": ("A",)}, 1.5),
        ("many,A B,3,,,partial", {"many": ("A", "B", "Č")}, 1.5),
        ("many,A B,3,,,partial", {"many": ("A", "Č")}, 0),
        ("many,A B,3,1,,partial", {"many": ("Č",)}, -1),
        ("words,a b c|d,1,,,partial", {"words": ("a", "b")}, 0.6667),
        ("sum,2.5,1,,0.1", {"sum": "2.6"}, 1),
        ("sum,2.5,1,,0.1", {"sum": "2.61"}, 0),
        ("sum,-200,1,,5%", {"sum": "-190"}, 1),
        ("sum,-200,1,,5%", {"sum": "-189"}, 0),
        ("one,A,2,1,,void", {"one": ("A",)}, 0),
        ("one,,2,,,free", {}, 2),
        ("row1,A,1,,,together\nrow2,B,1", {"row1": "A", "row2": "B"}, 2),
        ("row1,A,1,,,together\nrow2,B,1", {"row1": "C", "row2": "B"}, 0),
        ("row1,A,1,,,together\nrow2,B,1", {"row1": "A"}, 0),
        ("row1,A,1,,,together\nrow2,,,,,void", {"row1": "A", "row2": "C"}, 1),
        ("ONE,č,1\nLetter,c,2,,,", {"one": ("Č",), "letter": "C"}, 3),
    ],
)
def test_rules(rows, values, points):
    assert score(key(rows), FULL, values) == points


def test_an_essay_earns_its_mark_up_to_what_the_key_allows():
    assert [score(key("essay,,4"), FULL, {}, marks) for marks in ({}, {"essay": 2.5}, {"essay": 6})] == [0, 2.5, 4]


@pytest.mark.parametrize("rows", ["top,,2\nrest,,2", "top,,4", "rest,,4"])
@pytest.mark.parametrize("marked", ["top", "rest"])
def test_an_essay_on_two_pages_earns_its_whole_mark_however_the_key_divides_it(rows, marked):
    parts = [{"id": name, "question": "essay", "type": "essay", **ZONE} for name in ("top", "rest")]
    exam = Exam.model_validate(EXAM | {"fields": parts})
    rubric = Rubric(exam, parse_key(f"field,answer,points\n{rows}".encode(), exam))

    def at_the_office(points):
        answers = {marked: {"value": None, "review": False, "points": points}}
        result, _ = rubric.mark({"status": "incomplete", "accepted_missing": {}, "final": True, "answers": answers})
        return result["score"], waits_for(result)

    assert [at_the_office(3.5), at_the_office(35)] == [(3.5, ""), (4, "above-key")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("one,A,1,,,half", "row 2: the rule 'half' is not one of"),
        ("one,A,1,,,partial", "row 2: one takes one answer"),
        ("sum,1,1\none,A,1,,2", "row 3: one is no number"),
        ("one,A,1,some", "row 2: penalty: 'some' is not a number"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_row(rows, message):
    with pytest.raises(PackError, match=re.escape(message)):
        key(rows)


def test_a_key_that_names_a_word_that_is_not_printed_is_refused(sample_exam):
    own = load_pack(sample_exam).files
    with pytest.raises(PackError, match="row 2: the passage of q4 has no word 'Heron', but it has 'heron'"):
        prepare(parse_pack({**own, "key.csv": b"field,answer,points\nq4,Heron otter,1"}))


@pytest.mark.parametrize("bands", ["Fail,0\nGood,75%\nPass,50 %", "Good;3\nPass;2,0\nFail;1"])
def test_grades_come_from_a_results_json_and_leave_out_void_questions(bands):
    scoring = key("one,A,2\nletter,C,1\nrow1,A,1\nsum,1,96,,,void")
    grades = parse_bands(f"grade{bands[4]}from\n{bands}".encode())
    given = [{}, {"one": ["A"]}, {"one": ["A"], "letter": "C"}]
    results = [{"status": "complete", "answers": {n: {"value": v} for n, v in each.items()}} for each in given]
    assert most_points(scoring) == 4
    assert [rescored(result, FULL, scoring, grades)["grade"] for result in results] == ["Fail", "Pass", "Good"]
    assert "grade" not in rescored(results[2] | {"status": "erroneous", "grade": "Good"}, FULL, scoring, grades)


def test_a_workbook_gives_the_same_key_as_its_csv(tmp_path):
    rows = [[float(cell) if cell[0].isdigit() else cell for cell in line.split(",")] for line in KEY.splitlines()]
    contents = files() | {"key.xlsx": workbook([["Notes"]], [["Key of T"], [], *rows])}
    with pytest.raises(PackError, match=r"also has key\.csv"):
        load_pack(folder(tmp_path, contents))
    (tmp_path / "key.csv").unlink()
    pack = load_pack(tmp_path)
    assert (score(pack.key, pack.exam, RIGHT), pack.key) == (15.5, parse_pack(files()).key)


def test_a_workbook_keeps_the_leading_zeros_that_it_shows():
    rows = [["Candidate", "Name", "Centre", "Absent"], [7, "Đ; Ö", 12, True], ["0070", None, "N", None]]
    roster = parse_roster(workbook(rows, formats=[("A2", "0000")]))
    assert roster == {"0007": Entrant("Đ; Ö", "12", True), "0070": Entrant("", "N", False)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"candidate\n1.23457E+11", "row 2: a spreadsheet has rounded the id"),
        (b"candidate,absent\n1,maybe", "row 2: absent: 'maybe' is neither yes nor no"),
        (b"candidate,centre\n1,N\n1,S", "row 3: the candidate 1 has an earlier row that differs"),
        (b"PK\x03\x04 cut off", "cannot be read as xlsx"),
        (workbook([["candidate"], [1]], [["candidate"], [2]]), "all have these columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_roster_is_refused(content, message):
    with pytest.raises(PackError, match=re.escape(message)):
        parse_roster(content)
