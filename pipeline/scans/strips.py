"""A page's compressed data, and a one-page TIFF made of it without decoding."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import imagecodecs
import numpy as np
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from tifffile import COMPRESSION, PHOTOMETRIC, TiffPage

from pipeline.errors import ScanError
from pipeline.scans.base import Grey

Tags = Mapping[Tag, object]

# Those that every viewer decodes.
COMMON_CODINGS = (
    COMPRESSION.CCITTFAX4,
    COMPRESSION.JPEG,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.PACKBITS,
)
GREYS = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK)
READ_BYTES = 1 << 20
# A white row takes one bit in Group 4, and the end of a strip three bytes. These leave room to spare.
WHITE_ROW_BYTES, STRIP_END_BYTES = 1, 8


def strips(page: TiffPage) -> Iterator[bytes]:
    read: Callable[..., Iterator[Any]] = page.parent.filehandle.read_segments
    return (data or b"" for data, _ in read(page.dataoffsets, page.databytecounts, sort=False, buffersize=READ_BYTES))


def orientation(page: TiffPage) -> int:
    return int(page.tags.valueof(Tag.Orientation, 1))


def is_plain(page: TiffPage) -> bool:
    """Upright, in strips, in a common coding, and in grey or in the colours that are usual for that coding."""
    colours = PHOTOMETRIC.YCBCR if page.compression == COMPRESSION.JPEG else PHOTOMETRIC.RGB
    is_grey = page.photometric in GREYS and page.samplesperpixel == 1 and page.bitspersample in (1, 8)
    return page.compression in COMMON_CODINGS and (is_grey or is_in_colour(page, colours)) and is_in_strips(page)


def is_in_colour(page: TiffPage, colours: PHOTOMETRIC) -> bool:
    return (page.photometric, page.axes, page.samplesperpixel, page.bitspersample) == (colours, "YXS", 3, 8)


def is_in_strips(page: TiffPage) -> bool:
    """And upright, so that the strips are the page's bands from the top."""
    return all(page.databytecounts) and not page.is_tiled and orientation(page) == 1


def copy_of(page: TiffPage, dpi: tuple[float, float] | None) -> bytes:
    """Of a plain page. It loses nothing, and takes a twentieth of the time of encoding."""
    return one_page(tags_of(page), list(strips(page)), dpi)


def tags_of(page: TiffPage) -> Tags:
    """All that it takes to decode a plain page's strips."""
    return {
        Tag.ImageWidth: page.imagewidth,
        Tag.ImageLength: page.imagelength,
        Tag.RowsPerStrip: page.rowsperstrip,
        Tag.SamplesPerPixel: page.samplesperpixel,
        Tag.BitsPerSample: (page.bitspersample,) * page.samplesperpixel,
        Tag.Compression: int(page.compression),
        Tag.PhotometricInterpretation: int(page.photometric),
        Tag.FillOrder: int(page.fillorder),
        Tag.Predictor: int(page.predictor) if page.predictor > 1 else None,
        Tag.JPEGTables: page.jpegtables,
        Tag.YCbCrSubSampling: (page.subsampling or (2, 2)) if page.photometric == PHOTOMETRIC.YCBCR else None,
    }


def one_page(tags: Tags, data: Sequence[bytes], dpi: tuple[float, float] | None) -> bytes:
    """A tag whose value is None is left out."""
    directory = ImageFileDirectory_v2()
    directory.update({tag: value for tag, value in tags.items() if value is not None})
    directory[Tag.StripByteCounts] = counts = tuple(map(len, data))
    directory[Tag.StripOffsets] = tuple(accumulate(counts[:-1], initial=0))  # from the end of the tags
    if dpi:
        directory[Tag.XResolution], directory[Tag.YResolution] = dpi
    directory.save(encoded := io.BytesIO())
    encoded.writelines(data)
    return encoded.getvalue()


def decode_group_4(tags: Tags, data: Sequence[bytes]) -> Grey:
    """By the same libtiff as in Pillow, which takes three times as long to unpack the bits."""
    bits: Grey = imagecodecs.tiff_decode(one_page(tags, data, None)).view(np.uint8)
    # Either way, white wraps round to 255.
    white_is_zero = tags[Tag.PhotometricInterpretation] == PHOTOMETRIC.MINISWHITE
    return np.subtract(bits, 1, out=bits) if white_is_zero else np.negative(bits, out=bits)


def check_not_blanked(page: Grey, group_4: Iterable[bytes]) -> None:
    """Decoders leave white what follows a bad code, and a page that is all white would be dropped as a blank back."""
    sizes = (len(strip.rstrip(b"\0")) - STRIP_END_BYTES for strip in group_4)
    if page.view(bool).all() and sum(sizes) > WHITE_ROW_BYTES * max(page.shape):
        raise ScanError("the page is damaged: it holds data, but shows nothing")
