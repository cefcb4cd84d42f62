"""A real box, with real scans and people's decisions, and the office: they agree after whatever happens."""

import json
import shutil
from unittest import mock

import pytest

from daemon.desk import Desk, marking, repairs
from daemon.stages import grouping
from daemon.store import actions, outbox, papers
from daemon.store.backlog import backlog
from daemon.sync.rejoining import rejoin
from daemon.trials.stacks import Mishap
from tests.office.desk import OfficeThread, gradebox


class Site:
    def __init__(self, bench, broker, office):
        self.bench, self.broker, self.office = bench, broker, office
        self.start()

    def start(self, online=True):
        self.bench.start(**({"broker": self.broker.url, "device": "box"} if online else {}))
        self.bench.settle()

    def do(self, work):
        with self.bench.db.atomic():
            return work(Desk(self.bench.box._context, self.bench.box._packs, "ana"))

    def paper(self, candidate):
        return papers.get(
            self.bench.db, next(each["id"] for each in self.bench.results if each["candidate"] == candidate)
        )

    def correct(self, candidate, field, value):
        paper = self.paper(candidate)
        seen = marking.state_of(paper, self.bench.box.health.packs["DEMO"].exam.field_by_id[field])
        return self.do(lambda desk: marking.answer(desk, paper.id, field, seen, value))

    def void(self, candidate):
        paper = self.paper(candidate)
        return self.do(lambda desk: repairs.discard(desk, paper, paper.pages))

    def synced(self):
        """Waits until the box is idle and the office has heard its last word. Gives what the office holds."""
        box, db = self.bench, self.bench.db

        def is_still():
            (view,) = self.office.fleet().boxes or [None]
            newest = f"{outbox.seal_change(db, 0, 1 << 60):015x}"
            idle = not (any(backlog(db).values()) or outbox.size(db))
            return idle and view and view.agrees and view.counts.seal == newest

        box.settle(), box.until(is_still)
        return self.office.results()

    def agree(self):
        theirs = self.synced()
        assert {each["id"]: each for each in theirs} == {
            each["id"]: each | {"device": "box"} for each in self.bench.results
        }
        return [each["candidate"] for each in theirs]

    def back_up(self):
        self.bench.stop()
        shutil.copytree(self.bench.data, self.bench.data.with_name("backup"))
        self.start()

    def restore(self, online=True):
        self.bench.stop()
        shutil.rmtree(self.bench.data)
        self.bench.data.with_name("backup").rename(self.bench.data)
        self.start(online)


@pytest.fixture
def site(bench, broker, folder):
    with OfficeThread(folder.root, broker.url) as office:
        yield Site(bench, broker, office)


def test_after_a_void_a_merge_and_their_undoing(site, booklet):
    a, b = booklet(1), booklet(2)
    site.bench.drop("one/1.tif", a.pages + b.pages[:2]), site.bench.settle()
    site.bench.drop("two/1.tif", b.pages[2:])
    assert site.agree() == [a.candidate, b.candidate, None]

    rest, front = site.paper(None), site.paper(b.candidate)
    merge = site.do(lambda desk: repairs.move(desk, rest, rest.pages, front))
    assert site.agree() == [a.candidate, b.candidate]
    void = site.void(a.candidate)
    assert site.agree() == [b.candidate]
    assert (site.office.fleet().exams[0].tallies.total(), site.office.fleet().boxes[0].own) == (1, 1)
    site.do(lambda desk: (desk.undo(void), desk.undo(merge)))
    assert site.agree() == [a.candidate, b.candidate, None]


def test_a_restored_box_loses_no_correction_from_before_or_after_the_restore(site, booklet):
    a, b, c = booklet(1), booklet(2), booklet(3, Mishap.NO_STICKER)
    site.bench.drop("1.tif", a.pages + b.pages + c.pages)
    site.agree(), site.back_up()
    site.correct(a.candidate, "q1", ["A", "D"]), site.void(b.candidate)
    site.do(lambda desk: repairs.type_candidate(desk, site.paper(None), "0000042"))
    site.agree()
    lost = site.paper(a.candidate).result

    site.restore(online=False)
    site.correct(a.candidate, "q2", [])
    assert site.paper(a.candidate).result["revision"] == lost["revision"]  # the same number, with other content
    site.start()
    assert site.agree() == [a.candidate, "0000042"]
    answers = site.office.results()[0]["answers"]
    assert (answers["q1"], answers["q2"]["value"], answers["q2"]["by"]) == (lost["answers"]["q1"], [], "ana")
    assert site.office.fleet().conflicts == 0


def test_rejoining_does_not_cancel_a_regrade_that_waits(bench, booklet, sample_exam, tmp_path):
    exam = shutil.copytree(sample_exam, tmp_path / "exam")
    bench.start(exams=[exam]).drop("1.tif", booklet(1).pages)
    (before,) = bench.settle()
    (exam / "key.csv").write_text("field,answer,points,rule\nq1,,99,free")
    with mock.patch.object(grouping, "regroup", return_value=False):
        bench.start(exams=[exam])
        rejoin(bench.db, json.dumps(before | {"revision": 2, "score": 99}).encode())
    assert bench.settle()[0]["score"] == 99


def test_what_a_restored_box_cannot_take_back_is_kept_and_shown(site, booklet):
    a, b = booklet(1), booklet(2)
    site.bench.drop("1.tif", a.pages), site.bench.settle()
    mistake = site.correct(a.candidate, "q1", ["A", "D"])
    site.agree(), site.back_up()
    site.do(lambda desk: desk.undo(mistake))
    later = site.bench.drop("2.tif", b.pages)
    site.agree(), later.unlink()

    site.restore(online=False)
    for value in (["A"], ["B"], ["C"]):  # its revision overtakes the office's before they meet
        site.correct(a.candidate, "q2", value)
    site.start()
    first, second = site.synced()
    assert (first["final"], first["faults"][-1]["code"], first["answers"]["q2"]["value"]) == (
        False,
        "restored-box",
        ["C"],
    )
    assert "the undoing of the decision on q1" in first["faults"][-1]["message"]
    assert (second["candidate"], site.office.fleet().boxes[0].forgotten) == (b.candidate, 1)

    assert actions.get(site.bench.db, mistake).can_be_undone
    site.do(lambda desk: desk.undo(mistake))
    site.bench.drop("3.tif", b.pages), site.synced()
    assert (site.office.fleet().conflicts, site.office.fleet().duplicates) == (0, 1)
    assert "Settled 1 " in gradebox("fleet", "settle", "--data", site.office.folder.root, "--keep", "box", "box")
    assert site.agree() == [a.candidate, b.candidate]
