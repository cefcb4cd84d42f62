"""Who sees what."""

from daemon import health


def test_candidates_are_shown_only_after_a_sign_in(bench, a):
    bench.start().drop("room 7.tif", a.pages[:1])
    bench.settle()
    assert (a.candidate in bench.page, "room 7.tif" in bench.page) == (True, True)
    public = bench.web.get("/").text + bench.web.get("/api/status").text
    assert "1 test needs a look" in public
    assert (a.candidate in public, "room 7" in public) == (False, False)


def test_health_follows_the_main_loop(bench, monkeypatch):
    assert bench.start(exams=[]).web.get("/healthz").status_code == 200
    monkeypatch.setattr(health, "STALLED_SECONDS", 0)
    assert bench.web.get("/healthz").status_code == 503
