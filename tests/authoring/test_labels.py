import pypdfium2
import pytest

from pipeline.authoring.blanks import BlankForm
from pipeline.authoring.labels import SHEETS, proofread
from pipeline.errors import PackError
from pipeline.vision.codes import zxing


@pytest.fixture
def labels(tmp_path, run_command):
    def run(roster, *options):
        (tmp_path / "roster.csv").write_text(roster)
        return run_command("labels", tmp_path / "roster.csv", "--out", tmp_path / "labels.pdf", *options)

    return run


@pytest.mark.parametrize("name", SHEETS)
def test_each_id_is_on_its_own_label(labels, tmp_path, name):
    sheet, ids = SHEETS[name], ["990001", "000042", "123456"]
    assert labels("candidate\n" + "\n".join(ids), "--sheet", name, "--skip", sheet.count - 2).exit_code == 0
    form = BlankForm.read([("", (tmp_path / "labels.pdf").read_bytes())])
    found = {code.text: (page, code.corners / 12) for page in (1, 2) for code in zxing(form.grey(page, 12), "code128")}
    assert {text: page for text, (page, _) in found.items()} == {"990001": 1, "000042": 1, "123456": 2}
    for index, text in enumerate(ids, sheet.count - 2):
        assert all(sheet.label(index).holds(corner) for corner in found[text][1])
    # Label sheets are cut alike on both sides, so that they can be fed either way round.
    last = sheet.label(sheet.count - 1)
    margins = sheet.paper[0] - last.x - last.width, sheet.paper[1] - last.y - last.height
    assert margins == pytest.approx(sheet.first[:2], abs=0.1)


@pytest.mark.parametrize(("options", "shown"), [((), True), (("--no-names",), False)])
def test_names_are_printed_as_typed_or_left_out(labels, tmp_path, options, shown):
    labels("Class list\nName;Candidate\r\nČa <i>&;A-17\r\n", *options)
    text = pypdfium2.PdfDocument(tmp_path / "labels.pdf")[0].get_textpage().get_text_range()
    assert "A-17" in text
    assert ("Ča <i>&" in text) == shown


@pytest.mark.parametrize(
    ("roster", "cause"),
    [
        ("candidate\n17\n17", "row 3: the candidate 17 has an earlier row"),
        ("candidate,name\n,Someone", "row 2: the candidate '' must be"),
        ("candidate\n1.23457E+11", "a spreadsheet has rounded the id"),
        ("candidate\n1E+11", "a spreadsheet has rounded the id"),
        ("candidate\nABCDEFGHIJKLMNOPQRST", "the id is too long"),
        ("id\n17", "no header row names the columns candidate"),
    ],
)
def test_a_faulty_roster_writes_nothing(labels, tmp_path, roster, cause):
    assert cause in labels(roster).stderr
    assert not (tmp_path / "labels.pdf").exists()


def test_lost_leading_zeros_are_pointed_out(labels):
    assert "leading zeros" in labels("candidate\n42\n1042").stderr


def test_proofreading_catches_a_wrong_sticker(labels, tmp_path):
    labels("candidate\n1001\n1002")
    with pytest.raises(PackError, match="1003: the sticker does not read back"):
        proofread((tmp_path / "labels.pdf").read_bytes(), ["1001", "1003"], SHEETS["L7160"], 0, tuple)


@pytest.mark.parametrize("column", range(3))
def test_a_sound_sticker_is_not_refused_for_a_misreading_at_a_smaller_scale(labels, column):
    assert labels("candidate\nCA999ABY9YZZC", "--skip", column).exit_code == 0


def test_an_existing_file_is_left_alone(labels, tmp_path):
    (tmp_path / "labels.pdf").write_text("mine")
    assert "exists already" in labels("candidate\n1").stderr
    assert (tmp_path / "labels.pdf").read_text() == "mine"
