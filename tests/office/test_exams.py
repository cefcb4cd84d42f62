"""Exams go down, and secrets stay at the office until they are released."""

import hashlib
import io
import shutil
import zipfile

import pytest
from reportlab.pdfgen.canvas import Canvas

from daemon.office.store import boxes, exams
from daemon.sync.messages import Want
from daemon.trials.rig import Broker
from tests.office.desk import OfficeThread, deliver, drive, gradebox, held, result


def on_disk(box):
    return {
        name: archive.read(name)
        for path in box.folder.exams.glob("*.zip")
        for archive in [zipfile.ZipFile(path)]
        for name in archive.namelist()
    }


@pytest.fixture
def stand_in(tmp_path, pack):
    canvas = Canvas(str(tmp_path / "plain.pdf"))
    for _ in range(pack.page_count):
        canvas.rect(50, 50, 400, 600), canvas.showPage()
    canvas.save()
    return tmp_path / "plain.pdf"


def test_each_box_gets_only_what_is_released_to_it(folder, tmp_path, simulated, sample_exam, pack, stand_in):
    fleet = ("--data", folder.root)
    # So small that a pack takes many parts.
    with Broker(tmp_path, "max_packet_size 4000") as broker, OfficeThread(folder.root, broker.url) as office:
        both = one, two = [simulated(name, broker=broker.url, device=name) for name in ("one", "two")]
        drive(both, lambda: len(office.fleet().boxes) == 2)
        assert "nothing until the blank is released" in gradebox("fleet", "publish", *fleet, sample_exam)
        with folder.read() as db:
            assert exams.offers(db, "one") == []

        gradebox("fleet", "publish", *fleet, sample_exam, "--stand-in", stand_in)
        plain = {"exam.json": pack.files["exam.json"], "blank.pdf": stand_in.read_bytes()}
        drive(both, lambda: on_disk(one) == on_disk(two) == plain)
        gradebox("fleet", "release", *fleet, "DEMO", "--blank")
        drive(both, lambda: on_disk(one) == on_disk(two) == plain | {"blank.pdf": pack.blanks[0]})
        gradebox("fleet", "release", *fleet, "DEMO", "--key", "--to", "one")
        drive(both, lambda: on_disk(one) == pack.files)
        assert "key.csv" not in on_disk(two)

        with folder.read() as db:
            (keyed,) = exams.offers(db, "one")
            want = Want(sha256=keyed.sha256, offset=0)
            assert (exams.part(db, "one", want, 2), exams.part(db, "two", want, 2)) == (b"PK", b"")
        drive(both, lambda: office.fleet().boxes[0].status.parcels == {"DEMO": keyed.sha256})


def test_a_box_that_was_offline_gets_the_exam_and_grades_and_the_offices_key_wins(
    bench, broker, folder, sample_exam, booklet, tmp_path
):
    bench.drop("1.tif", booklet(1).pages)
    with OfficeThread(folder.root, broker.url) as office:
        gradebox("fleet", "publish", "--data", folder.root, sample_exam)
        gradebox("fleet", "release", "--data", folder.root, "DEMO", "--blank")
        bench.start(exams=[], broker=broker.url, device="box")
        bench.until(lambda: [each["status"] for each in office.results()] == ["complete"] and office.fleet().holds_all)
        assert (bench.results[0]["score"], office.fleet().boxes[0].status.exams) == (None, ["DEMO"])
        score = office.results()[0]["score"]

        gradebox("fleet", "release", "--data", folder.root, "DEMO", "--key")
        bench.until(lambda: bench.results[0]["score"] is not None)
        assert bench.results[0]["score"] == score > 0

    (tmp_path / "key.csv").write_text("field;answer;points;rule\nq1;A;99;free\n")
    gradebox("fleet", "amend", "--data", folder.root, "DEMO", "--key", tmp_path / "key.csv")
    assert held(folder)[0]["score"] == 99
    with office:
        bench.start(broker=broker.url, device="box")  # with a pack of its own, of the same name
        bench.until(lambda: bench.results[0]["score"] == 99)
        assert bench.box.health.alarms == {}


@pytest.mark.parametrize(("sealed", "reason"), [(False, "damaged"), (True, "exam.json")])
def test_a_box_refuses_a_faulty_pack_and_says_so(folder, broker, simulated, sample_exam, sealed, reason):
    gradebox("fleet", "publish", "--data", folder.root, sample_exam)
    gradebox("fleet", "release", "--data", folder.root, "DEMO", "--blank")
    zipfile.ZipFile(empty := io.BytesIO(), "w").close()
    with folder.change() as db:
        digest = hashlib.sha256(empty.getvalue()).hexdigest() if sealed else None
        db.execute("update parcels set content = ?, sha256 = coalesce(?, sha256)", [empty.getvalue(), digest])
    with OfficeThread(folder.root, broker.url) as office:
        box = simulated("box", broker=broker.url, device="box")
        faults = drive(
            [box], lambda: [view.status.parcel_faults for view in office.fleet().boxes if view.status.parcel_faults]
        )
    assert (reason in faults[0]["DEMO"], list(box.folder.exams.iterdir()), list(box.health.alarms)) == (
        True,
        [],
        ["refused-pack"],
    )


def test_other_questions_are_secret_again_and_mistakes_change_nothing(folder, sample_exam, pack, stand_in, tmp_path):
    fleet = ("--data", folder.root)
    gradebox("fleet", "publish", *fleet, sample_exam)
    gradebox("fleet", "release", *fleet, "DEMO", "--blank", "--key")
    (tmp_path / "key.csv").write_text("field,answer,points\nq1,Z,1\n")
    assert "row 2" in gradebox("fleet", "amend", *fleet, "DEMO", "--key", tmp_path / "key.csv", code=3)
    assert "knows no box" in gradebox("fleet", "release", *fleet, "DEMO", "--key", "--to", "typo", code=2)
    assert "is the blank itself" in gradebox(
        "fleet", "publish", *fleet, sample_exam, "--stand-in", sample_exam / "blank.pdf", code=3
    )
    with folder.change() as db:
        boxes.add(db, "box")
        assert (exams.files(db, "DEMO"), len(exams.offers(db, "box"))) == (pack.files, 1)

    with zipfile.ZipFile(tmp_path / "new.zip", "w") as archive:
        for name, content in (pack.files | {"blank.pdf": stand_in.read_bytes()}).items():
            archive.writestr(name, content)
    assert "nothing until" in gradebox("fleet", "publish", *fleet, tmp_path / "new.zip")


def test_a_test_that_was_read_with_other_fields_is_provisional(folder, sample_exam):
    gradebox("fleet", "publish", "--data", folder.root, sample_exam)
    deliver(folder, "box", result(exam="DEMO"))
    assert [(each["final"], each["faults"][0]["code"]) for each in held(folder)] == [(False, "other-form")]


def test_the_office_refuses_a_key_with_a_word_that_nobody_could_underline(folder, sample_exam, tmp_path):
    fleet, misspelt = ("--data", folder.root), shutil.copytree(sample_exam, tmp_path / "misspelt")
    (misspelt / "key.csv").write_text("field,answer,points\nq4,Heron,1\n")
    refusal = "row 2: the passage of q4 has no word 'Heron', but it has 'heron'"
    assert refusal in gradebox("fleet", "publish", *fleet, misspelt, code=3)
    gradebox("fleet", "publish", *fleet, sample_exam)
    assert refusal in gradebox("fleet", "amend", *fleet, "DEMO", "--key", misspelt / "key.csv", code=3)
