"""A scanner's format is not refused, and a damaged file is never taken for a shorter good one."""

import io
import json
from unittest import mock

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image

from daemon.cli import main
from pipeline import scans
from pipeline.assembly import Page, Position
from pipeline.errors import LimitError, ScanError
from pipeline.exhibits.pictures import picture
from pipeline.limits import MAX_FILE_BYTES, MAX_PIXELS
from pipeline.raster import Raster
from pipeline.records import Kind, PageRecord
from pipeline.scans import open_scan
from pipeline.scans.writing import bind, encode_frame, encode_page

FORMATS = {
    "group 4": ("1", {"format": "TIFF", "compression": "group4"}),
    "group 3": ("1", {"format": "TIFF", "compression": "group3"}),
    "uncompressed": ("L", {"format": "TIFF"}),
    "LZW in colour": ("RGB", {"format": "TIFF", "compression": "tiff_lzw"}),
    "LZW with a predictor": ("L", {"format": "TIFF", "compression": "tiff_lzw", "tiffinfo": {317: 2}}),
    "deflate": ("1", {"format": "TIFF", "compression": "tiff_adobe_deflate"}),
    "palette": ("P", {"format": "TIFF", "compression": "packbits"}),
    "JPEG in TIFF": ("L", {"format": "TIFF", "compression": "jpeg"}),
    "JPEG in TIFF, in colour": ("YCbCr", {"format": "TIFF", "compression": "jpeg"}),
    "JPEG in TIFF, as RGB": ("RGB", {"format": "TIFF", "compression": "jpeg"}),
    "PDF": ("L", {"format": "PDF", "resolution": 300}),
    "JPEG": ("RGB", {"format": "JPEG"}),
    "PNG": ("LA", {"format": "PNG"}),
    "PNG in black and white": ("1", {"format": "PNG"}),
}


def pictures(count):
    blocks = np.random.default_rng(0).integers(2, size=(count, 36, 27), dtype=np.uint8) * 255
    return list(blocks.repeat(16, axis=1).repeat(16, axis=2))


def written(kind, count=3):
    """A file, and the pictures in it."""
    mode, options = FORMATS[kind]
    expected = pictures(count if options["format"] in ("TIFF", "PDF") else 1)
    first, *others = (Image.fromarray(each).convert(mode) for each in expected)
    file = io.BytesIO()
    first.save(file, **options, **({"save_all": True, "append_images": others} if others else {}))
    return file.getvalue(), expected


def decoded(content):
    with open_scan(io.BytesIO(content)) as scan:
        return [scan.page(frame) for frame in range(len(scan))]


def look_alike(pages, expected):
    def middles(page):
        return page[8:570:16, 8:430:16] > 127

    return len(pages) == len(expected) and all(map(np.array_equal, map(middles, pages), map(middles, expected)))


@pytest.mark.parametrize("kind", FORMATS)
def test_format_is_read(kind):
    content, expected = written(kind)
    assert look_alike(decoded(content), expected)


@pytest.mark.parametrize("kind", FORMATS)
def test_cut_off_file_is_never_a_shorter_good_one(kind):
    content, expected = written(kind)
    for size in [*range(0, len(content), len(content) // 60), *range(len(content) - 20, len(content))]:
        try:
            pages = decoded(content[:size])
        except ScanError:
            continue
        assert look_alike(pages, expected), f"cut at {size} of {len(content)}"


@pytest.mark.parametrize("kind", ["group 4", "JPEG in TIFF", "PDF"])
def test_a_frames_digest_survives_the_growth_of_its_file(kind):
    with open_scan(io.BytesIO(written(kind, 2)[0])) as short, open_scan(io.BytesIO(written(kind, 3)[0])) as long:
        assert [short.digest(0), short.digest(1)] == [long.digest(0), long.digest(1)]
        assert len({long.digest(frame) for frame in range(3)}) == 3


@pytest.mark.parametrize("kind", FORMATS)
def test_pages_are_filed_in_any_order_and_turn(kind):
    content, expected = written(kind)
    bound = io.BytesIO()
    with open_scan(io.BytesIO(content)) as scan:
        bind(bound, [encode_frame(scan, len(scan) - 1), encode_frame(scan, 0, turn=2)])
    last, turned = decoded(bound.getvalue())
    assert look_alike([last, turned[::-1, ::-1]], [expected[-1], expected[0]])


@pytest.mark.parametrize("kind", ["group 4", "LZW in colour", "LZW with a predictor", "deflate", "JPEG in TIFF"])
def test_an_upright_page_is_filed_without_loss(kind):
    content, _ = written(kind, 1)
    source, filed = (
        Image.open(io.BytesIO(each)) for each in (content, encode_frame(open_scan(io.BytesIO(content)), 0))
    )
    assert filed.info["compression"] == source.info["compression"] and np.array_equal(filed, source)


@pytest.mark.parametrize("turn", range(4))
def test_each_half_of_a_turned_spread_is_shown_and_filed_as_itself(turn):
    pages = pictures(2)
    Image.fromarray(np.rot90(np.hstack(pages), -turn)).save(file := io.BytesIO(), "PNG")
    scan = open_scan(file)
    for half, expected in enumerate(pages):
        page = Page(Position(0, 0, half), "", PageRecord(Kind.FORM, turn=turn), 1, spread=True)
        assert np.array_equal(picture(scan.page(0), page, None), expected)
        assert np.array_equal(decoded(encode_frame(scan, 0, turn, half))[0], expected)


def test_too_many_pages_are_refused(monkeypatch):
    monkeypatch.setattr(scans, "MAX_PAGES", 2)
    with pytest.raises(LimitError, match="more than 2 pages"):
        decoded(written("group 4")[0])


def test_too_large_a_file_is_refused_unread(tmp_path):
    with (tmp_path / "scan.tif").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(LimitError, match="larger than 16 GiB"):
        open_scan(tmp_path / "scan.tif")


@pytest.mark.parametrize(("shape", "allowed"), [((9921, 7016), True), ((MAX_PIXELS // 1000 + 1, 1000), False)])
def test_pixel_limit_sits_above_a3_at_600_dpi(shape, allowed):
    file = io.BytesIO()
    tifffile.imwrite(file, iter([b"strip"]), shape=shape, dtype="uint8", compression="zlib", rowsperstrip=shape[0])
    if allowed:
        assert len(open_scan(file)) == 1
    else:
        with pytest.raises(LimitError, match="million pixels"):
            open_scan(file)


def dark(page):
    return (page < 128).mean()


def test_real_scanner_files(shared, tmp_path):
    folder = shared / "scanner-files"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        outcome = CliRunner().invoke(main, ["inspect", str(folder / name), "--png", str(tmp_path / name)])
        assert (outcome.exit_code, len(list((tmp_path / name).iterdir()))) == (0, expected["page_count"]), name
        assert ("JBIG2 compression can swap" in outcome.stderr) == ("jbig2" in name), name
        for frame, truth in enumerate(expected["pages"]):
            page = np.asarray(Image.open(tmp_path / name / f"{frame}.png"))
            quadrants = [dark(part) for half in np.array_split(page, 2) for part in np.array_split(half, 2, axis=1)]
            assert page.shape[::-1] == pytest.approx(truth.get("size_square", truth["size"]), abs=2), name
            for found, share in zip([dark(page), *quadrants], [truth["dark"], *truth["dark_quadrants"]], strict=True):
                assert abs(found - share) <= 0.002 + share / 10, name


@pytest.mark.parametrize("photometric", [0, 1])
@pytest.mark.parametrize("damaged", [False, True])
def test_group_4_is_decoded_as_pillow_does(photometric, damaged):
    file = io.BytesIO()
    Image.fromarray(pictures(1)[0][:, :429] > 0).save(file, "TIFF", compression="group4", tiffinfo={262: photometric})
    content = bytearray(file.getvalue())
    if damaged:
        page = tifffile.TiffFile(io.BytesIO(content)).pages[0]
        content[page.dataoffsets[0] + page.databytecounts[0] - 8] ^= 0x55
    assert np.array_equal(decoded(content)[0][:540], np.asarray(Image.open(io.BytesIO(content)).convert("L"))[:540])


@pytest.mark.parametrize("rows", [1, 48, 256, 300, 576, 1000])
@pytest.mark.parametrize("compression", ["lzw", "zlib", None])
def test_colour_is_decoded_whole_whatever_its_strips(rows, compression):
    grey = np.random.default_rng(0).integers(256, size=(576, 431), dtype=np.uint8)
    file = io.BytesIO()
    tifffile.imwrite(
        file, np.dstack([grey] * 3), compression=compression, predictor=bool(compression), rowsperstrip=rows
    )
    assert np.array_equal(decoded(file.getvalue())[0], grey)


@pytest.mark.parametrize("height", [576, 570])
@pytest.mark.parametrize("white_is_zero", [False, True])
def test_grey_jpeg_is_decoded_with_its_last_strip_at_full_height(height, white_is_zero):
    (page,), file = pictures(1), io.BytesIO()
    coded, photometric = (255 - page, "miniswhite") if white_is_zero else (page, "minisblack")
    tifffile.imwrite(file, coded, compression="jpeg", photometric=photometric, rowsperstrip=64, metadata=None)
    file.seek(0)
    tifffile.TiffFile(file).pages[0].tags["ImageLength"].overwrite(height)
    (found,) = decoded(file.getvalue())
    assert len(found) == height and look_alike([found], [page])


def test_real_scanner_files_are_filed_as_they_are_read(shared):
    for name in json.loads((shared / "scanner-files/expected.json").read_text()):
        with open_scan(shared / "scanner-files" / name) as scan:
            assert dark(decoded(encode_frame(scan, 0))[0]) == pytest.approx(dark(scan.page(0)), abs=0.005), name


def jpeg_in_strips(page, **settings):
    tifffile.imwrite(file := io.BytesIO(), page, compression="jpeg", rowsperstrip=32, metadata=None, **settings)
    return file


@pytest.mark.parametrize("size", [(576, 400), (571, 397), (545, 400)])
@pytest.mark.parametrize("writer", ["tifffile", "tifffile in colour", "libtiff, with shared tables"])
def test_jpeg_strips_show_the_same_at_half_size_and_in_bands(size, writer):
    page = np.ascontiguousarray(pictures(1)[0][: size[0], : size[1]])
    if writer.startswith("libtiff"):
        Image.fromarray(page).save(file := io.BytesIO(), "TIFF", compression="jpeg", strip_size=32 * size[1])
    else:
        file = jpeg_in_strips(np.dstack([page] * 3) if "colour" in writer else page)
    with open_scan(file) as scan:
        whole = scan.page(0)
        with mock.patch.object(scan, "page", wraps=scan.page) as decode_whole:
            raster = scan.raster(0)
        half = raster.darkness_at_half_size()
        for top, bottom in [(0, 1), (31, 33), (64, 96), (500, 9999)]:
            assert np.array_equal(raster.band(top, bottom), whole[top:bottom])
        assert not decode_whole.called
        assert not any(raster.band(top, bottom).size for top, bottom in [(0, 0), (64, 64), (9000, 9999)])
    assert abs(half.astype(int) - Raster(whole).darkness_at_half_size()).mean() < 1


def test_a_jpeg_strip_that_is_no_jpeg_is_an_error_and_no_white_band():
    file = jpeg_in_strips(pictures(1)[0])
    file.seek(0)
    file.seek(tifffile.TiffFile(file).pages[0].dataoffsets[5])
    file.write(b"junk" * 20)
    with open_scan(file) as scan, pytest.raises(ScanError, match="damaged"):
        scan.raster(0).darkness_at_half_size()


def test_a_fax_page_with_a_hole_near_its_top_is_no_blank_back():
    page = np.full((600, 400), 255, np.uint8)
    assert decoded(encode_page(page, 300))[0].min() == 255
    page[300:] = np.random.default_rng(0).choice([0, 255], (300, 400))
    content = bytearray(encode_page(page, 300))
    (start,) = tifffile.TiffFile(io.BytesIO(content)).pages[0].dataoffsets
    content[start + 20 : start + 532] = bytes(512)
    with pytest.raises(ScanError, match="shows nothing"):
        decoded(bytes(content))
