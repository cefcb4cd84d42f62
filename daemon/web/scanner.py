"""What to type into the scanner, and whether its settings will do."""

from flask import Blueprint, render_template

from daemon import pdfium
from daemon.appliance import enrolment, system
from daemon.doctor import Finding, trial
from daemon.stages.filing import pictured
from daemon.store import runs, scans
from daemon.web import site
from pipeline.scans import open_scan

pages = Blueprint("scanner", __name__)


@pages.get("/scanner")
def page() -> str:
    config, latest = site.box().config, scans.latest_read(site.db())
    return render_template(
        "scanner.html",
        settings=system.has_share(config) and enrolment.scanner_settings(config, system.addresses()),
        inbox=config.inbox.absolute(),
        latest=latest,
        findings=latest and _findings(latest),
    )


def _findings(latest: scans.ScanRow) -> list[Finding]:
    box, read = site.box(), [page for page, _ in runs.pages_of(site.db(), "scan", latest.id)][: trial.MOST_PAGES]
    if not (read and all(map(pictured, read))):
        return [trial.UNREADABLE]
    with pdfium.lock, open_scan(box.folder.scan(latest.sha256 or "")) as scan:
        return trial.judge(scan, [page.record for page in read], box.health.packs)
