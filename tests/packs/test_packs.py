"""Packs load as people save them, and a faulty one is refused with the key and the reason."""

import io
import json
import re
import zipfile

import pytest
from PIL import Image

from pipeline import pack as packs
from pipeline.errors import PackError
from pipeline.pack import load_pack, load_packs
from pipeline.pack.key import score

OPTIONS = [{"label": label, "box": [20 + 10 * index, 20, 5, 5]} for index, label in enumerate("ABČ")]
ZONE = {"page": 1, "box": [10, 10, 100, 30]}
EXAM = {
    "format": 1,
    "id": "T",
    "blank": ["blank.png"],
    "page_size": [210, 297],
    "fields": [
        {"id": "one", "type": "choice", "options": OPTIONS, **ZONE},
        {"id": "many", "type": "choice", "select": "many", "options": OPTIONS, **ZONE},
        {"id": "sum", "type": "number", **ZONE},
        {"id": "words", "type": "underline", **ZONE},
        {"id": "letter", "type": "letter", **ZONE},
    ],
}
KEY = "field,answer,points\none,A|Č,1\nmany,B A,2\nsum,2.5,4\nwords,the#2 fox,8\nletter,C,0.5\n"
RIGHT = {"one": ("Č",), "many": ("A", "B"), "sum": "02.50", "words": ("fox", "the#2"), "letter": "C"}


def files(key=KEY, **changes):
    blank = io.BytesIO()
    Image.new("L", (210, 297), 255).save(blank, "PNG")
    key = key if isinstance(key, bytes) else key.encode()
    return {"exam.json": json.dumps(EXAM | changes).encode(), "blank.png": blank.getvalue(), "key.csv": key}


def numbers(**narrowed):
    return [field | narrowed if field["type"] == "number" else field for field in EXAM["fields"]]


def folder(path, contents):
    path.mkdir(exist_ok=True)
    for name, content in contents.items():
        (path / name).write_bytes(content)
    return path


def zipped(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def test_a_folder_a_zip_and_a_zip_of_the_folder_are_one_pack(tmp_path):
    nested = {f"pack/{name}": content for name, content in files().items()} | {"__MACOSX/pack/._exam.json": b""}
    paths = [
        folder(tmp_path / "pack", files()),
        zipped(tmp_path / "a.zip", files()),
        zipped(tmp_path / "b.zip", nested),
    ]
    assert len(load_packs(paths)) == 1


def test_two_packs_with_one_id_are_refused(tmp_path):
    with pytest.raises(PackError, match="also called 'T'"):
        load_packs([folder(tmp_path / "a", files()), folder(tmp_path / "b", files(title="Another"))])


def test_a_new_key_changes_only_the_keys_version(tmp_path):
    old, new = (load_pack(folder(tmp_path, files(key))) for key in (KEY, KEY.replace("0.5", "1")))
    assert (old.version == new.version, old.key_version == new.key_version) == (True, False)


@pytest.mark.parametrize(
    ("values", "points"),
    [(RIGHT, 15.5), ({"one": ("A", "Č")}, 0), ({"many": ("A",)}, 0), ({"sum": ""}, 0), ({"sum": "-2.5"}, 0), ({}, 0)],
)
def test_a_field_earns_all_or_nothing(tmp_path, values, points):
    pack = load_pack(folder(tmp_path, files()))
    assert score(pack.key, pack.exam, values) == points


@pytest.mark.parametrize(
    "key",
    [
        KEY.replace(",", ";").replace(".", ","),
        KEY.replace(",", "\t"),
        KEY.replace("points", "points,Remarks").replace(",1\n", ',1,"two\nlines"\n'),
        "\ufeff" + KEY.replace("\n", "\r\n"),
        "Key of T,,\n,,\n" + KEY.replace("field,answer", "Field, Answer ").replace("\nsum", "\n\n,,\nsum"),
        KEY.replace("Č", "C\N{COMBINING CARON}"),
    ],
)
def test_a_key_as_spreadsheets_save_it(tmp_path, key):
    pack = load_pack(folder(tmp_path, files(key)))
    assert score(pack.key, pack.exam, RIGHT) == 15.5


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (files(format=2), "exam.json: format: "),
        (files(pagecode="{page}"), "exam.json: pagecode: "),
        (files(page_code="{exam}"), "page_code: it must contain {page}"),
        (files(blank=["other.pdf"]), "other.pdf: the pack has no such file"),
        (files(blank=["../blank.png"]), "the path leaves the pack"),
        (files(blank=["/blank.png"]), "the path leaves the pack"),
        (files(page_size=[50, 50]), "fields[one]: box"),
        (files(optional_pages=[1]), "optional_pages: page 1 holds fields[one]"),
        (files(optional_pages=[2]), "optional_pages: page 2 is beyond the blank"),
        (files(fields=EXAM["fields"] * 2), "fields: the id 'one' occurs 2 times"),
        (files(candidate={"fields": ["words"]}), "candidate.fields: 'words'"),
        (files() | {"exam.json": b"{"}, "exam.json: Invalid JSON"),
        (files() | {"blank.png": b"text"}, "blank: blank.png: the file is not a TIFF"),
        (files() | {"roster.csv": b"name\nx"}, "roster.csv: no header row names the columns candidate"),
        (files(KEY + "other,A,1"), "key.csv: row 7: the exam has no field 'other'"),
        (files(KEY + "one,B,1"), "row 7: the field 'one' has an earlier row"),
        (files(KEY.replace("A|Č", "D")), "row 2: one has no option 'D'"),
        (files(KEY.replace("2.5", '"1,234"')), "'1,234' can be read two ways"),
        (files(KEY.replace("0.5", "0,5")), "row 6: more cells than columns"),
        (files(KEY.replace("2.5", "1.2E+07")), "a spreadsheet may have rounded '1.2E+07'"),
        (files(KEY.replace("points", "points,Points")), "key.csv: row 1: the column 'points' occurs twice"),
        (
            files(KEY.replace("points", "points,penalties")),
            "the column 'penalties' would be ignored; call it 'penalty'",
        ),
        (files() | {"roster.csv": b'candidate,name\n1,"Al\n2,Bo\n'}, "row 2: a quotation mark is not closed"),
        (files() | {"roster.csv": b'candidate,name\n1,"Al\n2,"Bo"\n'}, "row 2: a quotation mark is not closed"),
        (files(KEY.replace("2.5", "-2"), fields=numbers(signed=False)), "row 4: sum is never read as negative"),
        (files(fields=numbers(integer=True)), "row 4: sum is read as a whole number"),
        (
            files(fields=[*EXAM["fields"], {"id": "why", "type": "essay", **ZONE}])
            | {"grades.csv": b"grade,from\nPass,50%\nFail,0"},
            "grades.csv: per cent of what? Give the essay why a row in key.csv",
        ),
        (files(KEY.encode("cp1250")), "save it as"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_pack_is_refused(tmp_path, contents, message):
    for path in (folder(tmp_path / "pack", contents), zipped(tmp_path / "pack.zip", contents)):
        with pytest.raises(PackError, match=re.escape(message)):
            load_pack(path)


def test_a_link_out_of_the_pack_is_refused(tmp_path):
    path = folder(tmp_path / "pack", files())
    (path / "blank.png").symlink_to((path / "blank.png").rename(tmp_path / "outside.png"))
    with pytest.raises(PackError, match="the path leaves the pack"):
        load_pack(path)


def test_a_zip_bomb_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "MAX_PACK_BYTES", 1 << 20)
    with pytest.raises(PackError, match=r"blank\.png: the pack is larger than 1 MiB"):
        load_pack(zipped(tmp_path / "bomb.zip", files() | {"blank.png": bytes(2 << 20)}))


def test_a_roster_keeps_leading_zeros(tmp_path):
    pack = load_pack(folder(tmp_path, files() | {"roster.csv": b"Room;Candidate\n1;007\n2;0070\n"}))
    assert pack.roster == {"007", "0070"}


def test_a_table_is_found_whatever_the_case_of_its_name(tmp_path):
    contents = files() | {"Roster.CSV": b"candidate\n7"}
    for path in (folder(tmp_path / "pack", contents), zipped(tmp_path / "pack.zip", contents)):
        assert load_pack(path).roster == {"7"}
