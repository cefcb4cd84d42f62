from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli._shared import FILE, FOLDER
from pipeline.errors import GradeboxError, ScanError

if TYPE_CHECKING:
    from pipeline.scans import Grey

JBIG2_WARNING = "warning: JBIG2 compression can swap look-alike digits and marks. Set the scanner to TIFF."


@click.command()
@click.argument("file", metavar="SCAN", type=FILE)
@click.option("--png", type=FOLDER, metavar="DIR", help="Write the pages as decoded to DIR/0.png, DIR/1.png, ...")
def command(file: Path, png: Path | None) -> None:
    """Say what a scan holds."""
    from daemon.names import printable
    from pipeline.scans import open_scan

    has_jbig2 = False
    try:
        with open_scan(file) as scan:
            click.echo(f"{printable(file)}: {len(scan)} page{'s' * (len(scan) > 1)}")
            for frame in range(len(scan)):
                page, encoding = scan.page(frame), scan.encoding(frame)
                dpi = "{:.0f} x {:.0f} dpi".format(*encoding.dpi) if encoding.dpi else "no stated resolution"
                size = f"{page.shape[1]} x {page.shape[0]} pixels"
                click.echo(f"{frame:>5}  {size}, {dpi}, {encoding.name}, {(page < 128).mean():.1%} dark")
                has_jbig2 |= "JBIG2" in encoding.name
                if png:
                    _write(page, png / f"{frame}.png")
    except ScanError as error:
        raise ScanError(f"{printable(file)}: {error}") from error
    if has_jbig2:
        click.echo(JBIG2_WARNING, err=True)


def _write(page: "Grey", path: Path) -> None:
    from PIL import Image

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(page).save(path, compress_level=1)
    except OSError as error:
        raise GradeboxError(f"{path.parent}: {error.strerror}") from error
