"""A signed archive of one exam: its results, their history and the scans, laid out as a small data folder."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import pydantic

from daemon.appliance import identity
from daemon.config import Config, device_name
from daemon.folder import DATABASE, DataFolder, scan_name
from daemon.keeping import bundle, signing
from daemon.store import holdings, open_to_read, open_to_write, outbox, tests
from daemon.sync import reporting
from daemon.sync.messages import Counts
from pipeline.errors import ConfigError, DataError


class ArchiveManifest(bundle.Manifest):
    device: Annotated[str, pydantic.AfterValidator(device_name)]
    installation: str
    exam: str
    public_key: str
    # Of the whole box, for an office that never hears from it otherwise.
    counts: Counts
    tests: list[str]


def archive(config: Config, exam: str) -> Iterator[bytes]:
    """It only reads, so the box may be running."""
    folder, writer = DataFolder(config.data), bundle.Writer()
    with bundle.scratch() as scratch:
        with open_to_read(folder.database) as db, db.atomic(), open_to_write(scratch / DATABASE) as part:
            holding = holdings.of(db, exam)
            if not holding.tests:
                raise ConfigError(f"the box holds no test of {exam!r}")
            holdings.copy(db, holding, part)
            part.disable_wal()
            hashes, all_tests = holdings.hashes(db, holding), [test for (test,) in db.execute("select id from tests")]
            counts = reporting.counts(db, outbox.seal_change(db, 0, tests.newest_result(db)))
        yield from writer.add(DATABASE, scratch / DATABASE)
    for sha256 in hashes:
        name = scan_name(sha256)
        try:
            yield from writer.add(name, folder.scan(sha256))
        except FileNotFoundError:
            raise DataError(f"{name} is gone. If scanning is going on, try again afterwards") from None
        if writer.files[name] != sha256:
            raise DataError(f"{folder.scan(sha256)} is damaged. Put it back from a backup")
    key = signing.key_of(config)
    manifest = ArchiveManifest(
        device=config.device,
        installation=identity.recall(folder).installation,
        exam=exam,
        public_key=signing.public_key(key),
        counts=Counts.model_validate(counts),
        tests=all_tests,
        files=writer.files,
    )
    yield from writer.finish(manifest, partial(signing.sign, key))
