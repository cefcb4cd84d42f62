"""The office's pages: who may see and do what, and an admin's day in a real browser."""

import csv
import io

import pytest
from playwright.sync_api import expect

from daemon.access import Role
from daemon.config import Connection
from daemon.editor import OWN_HEADER
from daemon.health import Health
from daemon.office.pages import create_app
from daemon.trials.crowd import made_up
from daemon.trials.office import Office
from daemon.trials.rig import PATIENCE_SECONDS, Subscriber
from pipeline.authoring.packing import zipped
from tests.daemon.bench import PASSWORD, add_account, csrf_of, sign_in
from tests.office.desk import deliver, drive, result

HOSTILE = '<img src=x onerror="alert(1)">/../=&'

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture
def app(folder):
    for device in ("north", "south"):
        typed = {"machine_value": HOSTILE, "by": HOSTILE, "at": HOSTILE}
        deliver(
            folder,
            device,
            result(
                HOSTILE,
                1,
                HOSTILE,
                {HOSTILE: device + HOSTILE},
                exam=HOSTILE,
                candidate_override=typed | {"machine_value": "1"},
            ),
        )
    add_account(folder.root, "admin"), add_account(folder.root, "clerk", Role.OPERATOR)
    return create_app(Connection(data=folder.root), Health())


def signed_in(app, name):
    client = app.test_client()
    client.post("/sign-in", data={"name": name, "password": PASSWORD, "csrf": csrf_of(client.get("/sign-in").text)})
    return client


def paths(app, method):
    rules = [rule for rule in app.url_map.iter_rules() if method in rule.methods and not rule.arguments]
    own = [rule.rule for rule in rules if rule.endpoint.split(".")[0] in ("office", "do", "reports", "appeals")]
    return own + ["/results/per-answer.csv", "/tests/1"] * (method == "GET")


def test_only_an_admin_with_the_pages_token_changes_anything_and_strangers_see_nothing(app):
    stranger, clerk, admin = app.test_client(), signed_in(app, "clerk"), signed_in(app, "admin")
    assert {stranger.get(path).location.split("?")[0] for path in paths(app, "GET")} == {"/sign-in"}
    assert {clerk.get(path).status_code for path in paths(app, "GET") if path.startswith("/results")} == {403}
    token = {"csrf": csrf_of(clerk.get("/").text)}
    for path in paths(app, "POST"):
        answers = stranger.post(path), clerk.post(path, data=token), admin.post(path)
        assert [answer.status_code for answer in answers] == [401, 403, 403]


def test_only_an_admin_opens_a_blank_in_the_editor(app, pack):
    def upload(client):
        files = {"files": (io.BytesIO(pack.blanks[0]), "blank.pdf")}
        return client.post("/editor/drafts", data=files, headers={OWN_HEADER: "1"}).status_code

    clients = app.test_client(), signed_in(app, "clerk"), signed_in(app, "admin")
    assert [client.get("/editor/").status_code for client in clients[1:]] == [403, 200]
    assert list(map(upload, clients)) == [401, 403, 200]


def test_what_a_box_sends_stays_text_on_every_page(app):
    admin = signed_in(app, "admin")
    for path in paths(app, "GET"):
        page = admin.get(path, query_string={"name": "north", "id": HOSTILE, "exam": HOSTILE})
        assert page.status_code == 200, path
        if page.mimetype == "text/html":
            assert "<img src=x" not in page.text and (path == "/log" or "&lt;img src=x" in page.text), path


def test_an_admin_publishes_settles_and_exports(folder, broker, simulated, pack, chromium, tmp_path):
    add_account(folder.root, "admin")
    (tmp_path / "exam.zip").write_bytes(zipped(pack.files))
    (tmp_path / "roster.csv").write_text("\n".join(["candidate", *(f"{number:07}" for number in range(1, 32))]))
    with Office(folder.root, "--broker", broker.url) as office, Subscriber(broker, "other") as other:
        page, errors = chromium.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        sign_in(page, office.url, "admin")
        expect(page.locator("h1")).to_have_text("No box yet")
        page.get_by_label("Pack, as a zip").set_input_files(tmp_path / "roster.csv")
        page.get_by_role("button", name="Publish").click()
        expect(page.locator(".banner")).to_contain_text("Nothing was changed: cannot be read")
        page.get_by_label("Pack, as a zip").set_input_files(tmp_path / "exam.zip")
        page.get_by_role("button", name="Publish").click()
        expect(page.locator(".banner")).to_contain_text("Published DEMO")

        stacks = {"dead": range(30), "spare": range(25, 30)}
        boxes = [simulated(name, made_up(pack, own), broker=broker.url, device=name) for name, own in stacks.items()]
        drive(boxes, lambda: len(office.results()) == 35 and office.fleet().holds_all)
        expect(page.locator("h1")).to_have_text("Cases to settle: 5")  # with no reload
        expect(page.locator("#boxes tr", has_text="dead")).to_contain_text("30 of 30")
        page.get_by_role("link", name="Settle them").click()
        page.locator(".duplicate li", has_text="dead").first.get_by_role("button").click()
        page.get_by_role("button", name="Keep spare over dead").click()
        expect(page.get_by_text("There is nothing to settle.")).to_be_visible()
        assert [each["device"] for each in office.results()].count("spare") == 4

        page.goto(f"{office.url}exam?id=DEMO")
        page.get_by_label("Roster").set_input_files(tmp_path / "roster.csv")
        page.get_by_role("button", name="Replace").click()
        expect(page.locator("#roster li")).to_contain_text(["0000030", "0000000"])
        page.get_by_label("What").select_option("blank")
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Release").click()
        drive(boxes, lambda: all(box.status.parcels for box in office.fleet().boxes))

        page.get_by_role("link", name="Results").click()
        with page.expect_download() as download:
            page.get_by_label("CSV per candidate").click()
        rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert [row["candidate"] for row in rows] == [f"{number:07}" for number in range(30)]

        other.client.publish("gradebox/other/wants", "not JSON", 1).wait_for_publish()
        drive(boxes, lambda: office.fleet().rejects)
        page.set_viewport_size({"width": 360, "height": 700})
        for path in ("", "box?name=dead", "exam?id=DEMO", "settle", "log", "results/", "results/analysis?exam=DEMO"):
            assert page.goto(office.url + path).ok and page.evaluate("document.documentElement.scrollWidth") == 360, (
                path
            )
        assert (office.stop(), errors) == (0, [])
