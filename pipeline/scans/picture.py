"""JPEG and PNG: one page a file."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from PIL import ExifTags, Image, ImageFile, ImageOps

from pipeline.errors import ScanError
from pipeline.scans.base import Encoding, Grey, Scan, check_pixels, load_in_place, squared, to_grey, upright_dpi

END_MARKS = {"JPEG": b"\xff\xd9", "PNG": b"IEND"}
# Cameras append their own data after the picture's end mark; it is searched for this far back.
TRAILER_BYTES = 16 << 20


class PictureScan(Scan):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        image = self._open()
        check_pixels(*image.size)
        self._size = image.width * image.height
        name = "PNG" if image.format == "PNG" else "JPEG"
        # Starting after the headers passes over the end mark of an embedded thumbnail.
        file.seek(max(file.tell(), file.seek(0, os.SEEK_END) - TRAILER_BYTES))
        if END_MARKS[name] not in file.read():
            raise ScanError(f"the file is cut off: the {name} has no end")
        self._orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info else 1
        across, down = image.info.get("dpi", (0, 0))
        self._encoding = Encoding(name, upright_dpi(float(across), float(down), self._orientation))

    def __len__(self) -> int:
        return 1

    def encoding(self, frame: int) -> Encoding:
        return self._encoding

    def _pixels(self, frame: int) -> int:
        return self._size

    def _encoded(self, frame: int) -> Iterator[bytes]:
        self._file.seek(0)
        while chunk := self._file.read(1 << 20):
            yield chunk

    def _decode(self, frame: int) -> Grey:
        image = self._open()
        image.draft("L", None)  # a JPEG's colour is then never decoded
        if image.mode in ("1", "L") and self._orientation == 1 and not image.has_transparency_data:
            return squared(load_in_place(image), self._encoding.dpi)
        ImageOps.exif_transpose(image, in_place=True)
        return squared(to_grey(image), self._encoding.dpi)

    def _open(self) -> ImageFile.ImageFile:
        return Image.open(self._file, formats=list(END_MARKS))
