from pathlib import Path

import click

from daemon.cli._shared import FOLDER
from pipeline.errors import GradeboxError, ScanError

JBIG2_WARNING = "warning: JBIG2 compression can swap look-alike digits and marks. Set the scanner to TIFF."


@click.command()
@click.argument("file", metavar="SCAN", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--png", type=FOLDER, metavar="DIR", help="Write the pages as decoded to DIR/0.png, DIR/1.png, ...")
def command(file: Path, png: Path | None) -> None:
    """Say what a scan holds."""
    from PIL import Image

    from daemon.names import printable
    from pipeline.scans import open_scan

    try:
        with open_scan(file) as scan:
            click.echo(f"{printable(file)}: {len(scan)} page{'s' * (len(scan) > 1)}")
            for frame in range(len(scan)):
                page, encoding = scan.page(frame), scan.encoding(frame)
                dpi = "{:.0f} x {:.0f} dpi".format(*encoding.dpi) if encoding.dpi else "no stated resolution"
                size = f"{page.shape[1]} x {page.shape[0]} pixels"
                click.echo(f"{frame:>5}  {size}, {dpi}, {encoding.name}, {(page < 128).mean():.1%} dark")
                if png:
                    png.mkdir(parents=True, exist_ok=True)
                    Image.fromarray(page).save(png / f"{frame}.png", compress_level=1)
            if "JBIG2" in encoding.name:
                click.echo(JBIG2_WARNING, err=True)
    except ScanError as error:
        raise ScanError(f"{printable(file)}: {error}") from error
    except OSError as error:
        raise GradeboxError(f"{png}: {error.strerror}") from error
