"""From a bad day's scans to a closed exam, in Chromium, with nothing but the pages."""

import shutil
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from daemon.access import Role
from daemon.trials.rig import PATIENCE_SECONDS, Daemon, Subscriber, wait_for
from daemon.trials.stacks import tiff
from pipeline.exhibits.annotation import spelt
from pipeline.pack import load_pack
from pipeline.pack.key import parse_key, score
from tests.daemon import room
from tests.daemon.bench import add_account, sign_in

expect.set_options(timeout=PATIENCE_SECONDS * 1000)

ESSAY_POINTS = 2.5


class Visitor:
    def __init__(self, chromium, daemon, name, role):
        self.page, self.errors, self._daemon = chromium.new_page(), [], daemon
        self.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.page.on("pageerror", lambda error: self.errors.append(error))
        add_account(daemon.data, name, role)
        sign_in(self.page, daemon.url, name)

    def go(self, name):
        self.follow(self.page.get_by_role("navigation").get_by_role("link", name=name))

    def follow(self, target):
        with self.page.expect_navigation():
            target.click()

    def press(self, name, within=None):
        self.follow((within or self.page).get_by_role("button", name=name).first)

    def open_problem(self, *texts):
        self.go("Repair")
        rows = self.page.locator(".problem")
        for text in texts:
            rows = rows.filter(has_text=text)
        self.follow(rows.last.get_by_role("link"))

    def shown(self):
        """The test and field on the review screen, once it is ready for a key."""
        self.page.wait_for_selector("#desk[aria-busy=false]", state="attached")
        desk = self.page.locator("#desk")
        return None if desk.is_hidden() else tuple(map(desk.get_attribute, ("data-test", "data-field", "data-type")))

    def key_in(self, value, kind):
        keys = self.page.keyboard
        if kind in ("letter", "choice") and len(value) == 1 and "goes on" in self.page.inner_text("#keys"):
            return keys.press(value[0].lower())
        if kind == "number":
            keys.type(value)
        options = self.page.locator("#input button")
        states = options.evaluate_all("all => all.map(each => [each.textContent, each.ariaPressed == 'true'])")
        for index, (name, is_on) in enumerate(states):
            if is_on != (name in value) and kind == "choice":
                keys.press(f"Shift+{name}")
            elif is_on != (name in value):
                while not options.nth(index).evaluate("each => each == document.activeElement"):
                    keys.press(name[0])
                keys.press("Space")
        return keys.press("Enter")

    def fits_a_phone(self, path):
        self.page.goto(urljoin(self._daemon.url, path))
        return self.page.evaluate("document.documentElement.scrollWidth") <= 360


def repair_all(operator, people):
    page = operator.page
    operator.open_problem("Unknown candidate", "image 8 of")  # the one without a sticker
    operator.press(people["no sticker"].candidate)  # suggested from the roster
    expect(page.locator("h1")).to_contain_text(people["no sticker"].candidate)

    operator.open_problem("is also on another paper")
    page.get_by_label("Candidate's id", exact=True).fill("1000056")
    operator.press("Set the id")
    expect(page.get_by_role("alert")).to_contain_text("1000056 is not on the roster")
    page.get_by_label("Candidate's id", exact=True).fill(people["wrong sticker"].candidate)
    operator.press("Set the id")

    operator.open_problem(people["wrong code"].candidate)
    operator.press("Read it as that page")
    expect(page.locator("main .badge").first).to_contain_text(" complete")

    operator.open_problem("scan_2.tif", "Unknown candidate")
    operator.press("Attach these pages", page.locator(".fix", has_text=people["page late"].candidate))

    operator.open_problem(people["page lost"].candidate)
    operator.press("Void this test")
    operator.press("Undo")
    operator.press("Accept the pages as missing")

    operator.follow(page.get_by_role("link", name="Next problem"))
    operator.press("Discard it")
    operator.go("Repair")
    expect(page.locator("main")).to_contain_text("No test needs a repair")


def review_together(first, second, truth):
    for visitor in (first, second):
        visitor.go("Review")
        visitor.shown()
    assert second.shown() not in (None, first.shown())
    before = first.shown()
    first.page.keyboard.press("Delete")
    assert first.shown() != before
    first.page.keyboard.press("Control+z")
    assert first.shown() == before
    for visitor in (first, second):
        while shown := visitor.shown():
            visitor.key_in(truth[shown[0]][shown[1]], shown[2])
            assert visitor.shown() != shown


@pytest.fixture
def exam(tmp_path, small_exam):
    return shutil.copytree(small_exam, tmp_path / "exam")


def test_a_bad_day_is_settled_on_the_pages_alone(tmp_path, exam, broker, chromium):
    people, files = room.bad_day(load_pack(exam))
    by_id = {person.candidate: person for person in people.values()}
    (exam / "roster.csv").write_text("\n".join(["candidate", *by_id]))
    with Subscriber(broker) as office, Daemon(tmp_path, exams=[exam], broker=broker.url, workers=1) as daemon:
        for name, pages in files.items():
            (daemon.inbox / name).parent.mkdir()
            (daemon.inbox / name).write_bytes(tiff(pages))
        admin, operator = Visitor(chromium, daemon, "admin", Role.ADMIN), Visitor(chromium, daemon, "op", Role.OPERATOR)
        wait_for("the results", lambda: daemon.is_done_with(8))
        expect(operator.page.locator("h1")).to_have_text("8 tests need a look")
        repair_all(operator, people)

        truth = {result["id"]: by_id[result["candidate"]].answers for result in daemon.results()}
        review_together(operator, admin, truth)
        assert daemon.status()["open"] == {"repairs": 0, "reviews": 0, "essays": 4, "underlines": 0}

        operator.go("Essays")
        operator.follow(operator.page.get_by_role("link", name="Mark 4"))
        for _ in range(4):
            assert operator.shown()
            assert not any(candidate in operator.page.content() for candidate in by_id)
            operator.page.keyboard.type(str(ESSAY_POINTS))
            operator.page.keyboard.press("Tab")
            operator.page.keyboard.type("Thin\n")
        assert operator.shown() is None

        # Whatever was read wrongly and surely is found in the gallery; and one answer is wrong on purpose.
        people["doubtful"].answers["q1"] = ("D",)
        for result in daemon.results():
            for field, answer in result["answers"].items():
                if spelt(answer["value"]) != spelt(right := truth[result["id"]][field]):
                    operator.page.goto(f"{daemon.url}gallery?exam=SCI&field={field}")
                    operator.follow(operator.page.locator(f".tiles a[href*='{result['id']}']"))
                    kind = operator.shown()[2]
                    with operator.page.expect_navigation(url="**/gallery?*"):
                        operator.key_in(right, kind)

        key = tmp_path / "new key.csv"
        key.write_text((exam / "key.csv").read_text().replace("q1,B,1", "q1,B|D,3").replace(",", ";"))
        admin.go("Exams")
        admin.follow(admin.page.get_by_role("link", name="SCI"))
        with admin.page.expect_navigation():
            admin.page.get_by_label("New key").set_input_files(key)
        expect(admin.page.locator("#rows")).to_contain_text("B or D · 3 points")
        admin.press("Use it and regrade")
        wait_for("the regrading", lambda: daemon.is_done_with(6))
        admin.page.reload()
        admin.press("Close the exam")
        operator.go("Status")
        expect(operator.page.locator("h1")).to_have_text("All is well")
        expect(operator.page.locator("#power")).to_contain_text("Everything is sent")

        pack, results = load_pack(exam), daemon.results()
        new_key = parse_key(key.read_bytes(), pack.exam)
        for result in results:
            person = by_id[result["candidate"]]
            lost = result["missing_pages"]
            values = {field.id: person.answers[field.id] for field in pack.exam.fields if field.page not in lost}
            marks = {} if lost or person is people["page late"] else {"q6": ESSAY_POINTS}
            assert (result["score"], result["final"]) == (score(new_key, pack.exam, values, marks), True)
        assert sorted(result["candidate"] for result in results) == sorted(by_id)
        assert office.current() == {result["id"]: result for result in results}
        closed = wait_for("the closing", lambda: office.retained[office.topics.counts]["closed"])
        assert (closed["SCI"]["by"], closed["SCI"]["reason"]) == ("admin", None)

        admin.page.set_viewport_size({"width": 360, "height": 700})
        paths = ["", "tests", f"tests/{results[0]['id']}", "batches", "exam?exam=SCI", "history", "accounts"]
        assert [path for path in paths if not admin.fits_a_phone(path)] == []
        assert admin.errors + operator.errors == []
