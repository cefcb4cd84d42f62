"""How many more booklets the disk has room for."""

from collections.abc import Collection
from contextlib import suppress

from daemon.folder import DataFolder
from daemon.store import Database
from pipeline.pack import Pack

# Less than one room's worth.
FEW = 200
SCANS_SAMPLED = 10
# Until there are scans to go by: an A4 page in grey at 300 dpi, as JPEG, and a common booklet.
PAGE_BYTES, PAGES = 400_000, 16
# A page's record, and its share of the results and indexes.
ROW_BYTES = 10_000


def booklets(db: Database, folder: DataFolder, packs: Collection[Pack]) -> int:
    """Of the thickest exam, scanned as the latest files were. Each page is kept twice: as it came, and as filed."""
    query = """
        select sha256, (select count(*) from pages where scan = scans.id and exam is not null) from scans
        where +state = 'whole' and uncut is null order by id desc limit ?"""
    size = printed = 0
    for sha256, pages in db.execute(query, [SCANS_SAMPLED]):
        with suppress(FileNotFoundError):  # superseded just now
            size, printed = size + bool(pages) * folder.scan(sha256).stat().st_size, printed + pages
    page_bytes = 2 * (size // printed if printed else PAGE_BYTES) + ROW_BYTES
    return max(0, folder.room()) // (page_bytes * max((pack.page_count for pack in packs), default=PAGES))
