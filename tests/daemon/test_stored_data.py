"""What a box has stored must open in every later release."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from daemon.store import open_to_read, open_to_write
from daemon.store.schema import VERSION
from pipeline.errors import DataError

# Written by the first version of the schema, and never to be written again. It holds the data folder of a box with
# three tests (complete, incomplete and an unreadable file), and the results that the box then gave.
FIRST_VERSION = Path(__file__).with_name("first-version.zip")


def test_a_data_folder_of_the_first_version_opens_and_works_on(bench, tmp_path):
    shutil.unpack_archive(FIRST_VERSION, tmp_path)
    before = json.loads((tmp_path / "results.json").read_text())
    assert bench.start(exams=[]).settle() == before
    assert bench.web.get("/api/status").json["outbox"] == 3

    bench.db.execute("update tests set stale = 1, filed = 0")
    for path in bench.filed():
        path.unlink()
    for old, new in zip(before, bench.settle(), strict=True):  # derived again, from the stored pack and pages
        assert all(old[key] == new[key] for key in ("id", "candidate", "status", "pages", "score"))
    assert len(bench.filed()) == 3


@pytest.mark.parametrize("open_database", [open_to_read, open_to_write])
def test_a_database_from_a_newer_release_is_refused_untouched(tmp_path, open_database):
    path = tmp_path / "gradebox.db"
    with open_to_write(path) as db:
        assert db.execute("pragma user_version").fetchone() == (VERSION,)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"pragma user_version = {VERSION + 1}")
    before = path.read_bytes()
    with pytest.raises(DataError, match="written by a newer gradebox"):
        open_database(path)
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    (tmp_path / "gradebox.db").write_text("a letter " * 100)
    with pytest.raises(DataError, match="cannot be opened"):
        open_to_write(tmp_path / "gradebox.db")
    assert (tmp_path / "gradebox.db").read_text() == "a letter " * 100
