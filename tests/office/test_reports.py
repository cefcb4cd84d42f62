"""Exports and item analysis."""

import csv
import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest

from daemon.trials.crowd import made_up
from pipeline.pack.grades import parse_bands
from pipeline.pack.key import parse_key
from pipeline.reports import sheets
from pipeline.reports.analysis import analyse
from pipeline.reports.marking import Rubric
from pipeline.results import rescored
from tests.office.desk import deliver, gradebox, result

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", "\r=1", " =1", "-A1"]
PLAIN = ["007", "-2.50", "+5", "a-b", "a=b", 'say "hi", twice', "Ћирилица", "<r><t>x</t></r>", "{=1}"]


def read_csv(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def written(write, rows):
    write(iter(rows), file := io.BytesIO())
    return file


@pytest.mark.parametrize("text", FORMULAS + PLAIN)
@pytest.mark.parametrize("column", [0, 1])
def test_no_text_becomes_a_formula_in_csv(text, column):
    row = [*["x"] * column, text, -1.5]
    expected = [*["x"] * column, f"'{text}" if text in FORMULAS else text, "-1.5"]
    assert read_csv(written(sheets.write_csv, [["head"], row]).getvalue())[1] == expected


def test_no_text_becomes_a_formula_where_a_spreadsheet_splits_at_semicolons():
    assert read_csv(written(sheets.write_csv, [["a;-A1", "b;c"]]).getvalue()) == [["a;'-A1", "b;c"]]


def test_xlsx_keeps_text_as_text_and_runs_on_into_further_sheets(monkeypatch):
    monkeypatch.setattr(sheets, "SHEET_ROWS", 6)
    texts = [text for text in FORMULAS + PLAIN if "\r" not in text]
    book = openpyxl.load_workbook(written(sheets.write_xlsx, [["text", "n"], *([text, 2.5] for text in texts)]))
    rows = [row for sheet in book for row in sheet.iter_rows(min_row=2)]
    assert [(row[0].value, row[0].data_type, row[1].value) for row in rows] == [(text, "s", 2.5) for text in texts]
    assert [sheet["A1"].value for sheet in book] == ["text"] * 4


def test_scoring_many_gives_what_scoring_one_gives(pack):
    rows = ["field,answer,points,penalty,rule", "q1,B,1,0.25,", "q2,A C,1,,partial", "q3a,A,1,,together", "q3b,B,2,1,"]
    key = parse_key("\n".join([*rows, "q4,heron,3,,free", "q5a,168,1,,void", "q5b,24,1.5,,"]).encode(), pack.exam)
    rubric = Rubric(pack.exam, key, parse_bands(b"grade,from\npass,60%\nfail,0"))
    results = list(made_up(pack, range(200)))
    expected = [rescored(each, pack.exam, key, rubric.bands) for each in results]
    assert [rubric.mark(each).result for each in results] == expected
    assert len({each["score"] for each in expected}) > 5


def test_the_statistics_are_the_textbook_ones(pack):
    rubric = Rubric.of(pack.files)
    marked = [rubric.mark(each) for each in made_up(pack, range(300))]
    found = analyse([*marked, rubric.mark(result(status="incomplete"))], rubric)
    matrix = np.array([[float(points[item.field]) for item in found.items] for _, points in marked])
    totals, fields = matrix.sum(axis=1), matrix.shape[1]
    assert (found.tests, found.left_out) == (300, 1)
    assert (found.mean, found.median, found.deviation) == pytest.approx(
        (totals.mean(), np.median(totals), totals.std())
    )
    assert found.reliability == pytest.approx(fields / (fields - 1) * (1 - matrix.var(axis=0).sum() / totals.var()))
    for item, column in zip(found.items, matrix.T, strict=True):
        assert item.difficulty == pytest.approx(column.mean() / float(pack.key[item.field].points))
        assert item.discrimination == pytest.approx(np.corrcoef(column, totals - column)[0, 1])
        assert item.doubt is None


def test_a_wrong_key_is_pointed_at(pack):
    wrong = parse_key(b"field,answer,points\nq1,D,1", pack.exam)
    rubric = replace(Rubric.of(pack.files), key={**pack.key, **wrong})
    found = analyse(map(rubric.mark, made_up(pack, range(300))), rubric)
    assert {item.field: item.doubt for item in found.items if item.doubt} == {
        "q1": "The stronger candidates answered B."
    }


def test_a_survey_is_tallied(folder):
    given = [["A"], ["A"], ["B"], []]
    deliver(folder, "box", *(result(str(n), candidate=None, answers={"q1": value}) for n, value in enumerate(given)))
    assert "A 2, B 1, (none) 1" in gradebox("analyse", "--data", folder.root)


def test_a_box_and_the_office_export_the_same(bench, booklet, folder, sample_exam, tmp_path):
    bench.drop("1.tif", booklet(1).pages + booklet(2).pages[:3])
    results = bench.start().settle()
    deliver(folder, "box", *results), gradebox("fleet", "publish", "--data", folder.root, sample_exam)
    tables = {}
    for data in (bench.data, folder.root):
        for per in ("candidate", "answer"):
            gradebox("export", "--data", data, "--per", per, "--force", tmp_path / "out.csv")
            assert (tmp_path / "out.csv").stat().st_mode & 0o077 == 0
            header, *rows = read_csv((tmp_path / "out.csv").read_bytes())
            table = [dict(zip(header, row, strict=True)) | {"box": ""} for row in rows]
            assert tables.setdefault(per, table) == table
    for each in results:
        (row,) = [row for row in tables["candidate"] if row["candidate"] == each["candidate"]]
        points = [float(answer["points"]) for answer in tables["answer"] if answer["test"] == each["id"]]
        assert (float(row["score"]), sum(points), row["provisional"] == "no") == (
            each["score"],
            each["score"],
            each["final"],
        )
        assert (row["q1"].split(), "repair" in row["waits_for"]) == (
            each["answers"]["q1"]["value"],
            bool(each["missing_pages"]),
        )

    on_the_page = bench.admin.get("/results/per-answer.csv?exam=DEMO").data
    assert [row[:7] for row in read_csv(on_the_page)[1:]] == [[*row.values()][:7] for row in tables["answer"]]
    assert "Analysis of DEMO" in bench.admin.get("/results/analysis?exam=DEMO").text
    assert "exists already" in gradebox("export", "--data", folder.root, tmp_path / "out.csv", code=1)
    assert "have results: DEMO" in gradebox(
        "export", "--data", folder.root, "--exam", "BIO", tmp_path / "x.xlsx", code=2
    )
    gradebox("analyse", "--data", bench.data, "--plots", tmp_path / "plots")
    assert [ElementTree.parse(path).getroot().get("role") for path in (tmp_path / "plots").iterdir()] == ["img", "img"]
