"""What all kinds of scan share."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Self, TypeGuard

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from pipeline.errors import GradeboxError, LimitError, ScanError
from pipeline.limits import MAX_PIXELS
from pipeline.raster import Raster

Grey = NDArray[np.uint8]

# Resolutions that differ by less than this share are one resolution, rounded two ways.
SQUARE_TOLERANCE = 0.01
# No fax mode is more oblong than 4 to 1; beyond that the tags are wrong, not the pixels.
MOST_OBLONG = 4.5
DIGEST_BYTES = 16


@dataclass(frozen=True)
class Encoding:
    name: str
    dpi: tuple[float, float] | None  # across and down the upright page, if the file says


class Scan(ABC):
    resources: ExitStack

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def encoding(self, frame: int) -> Encoding: ...

    @abstractmethod
    def _pixels(self, frame: int) -> int: ...

    @abstractmethod
    def _decode(self, frame: int) -> Grey: ...

    @abstractmethod
    def _encoded(self, frame: int) -> Iterator[bytes]: ...

    def _raster(self, frame: int) -> Raster:
        return Raster(self._decode(frame))

    def _copy(self, frame: int, turn: int) -> bytes | None:
        return None

    def copy(self, frame: int, turn: int) -> bytes | None:
        """The frame's own data as a one-page TIFF, if TIFF can hold it and it shows what `turn` would make of it."""
        with decoding():
            return self._copy(frame, turn)

    def pixels(self, frame: int) -> int:
        """How many must be held to decode the frame."""
        with decoding():
            return self._pixels(frame)

    def digest(self, frame: int) -> bytes:
        """Names the frame's data, which stays the same when pages are added to the file."""
        digest = hashlib.sha256()
        with decoding():
            for chunk in self._encoded(frame):
                digest.update(chunk)
        return digest.digest()[:DIGEST_BYTES]

    def page(self, frame: int) -> Grey:
        """8-bit grey with white at 255, upright, with square pixels. The array may be read-only."""
        with decoding():
            return self._decode(frame)

    def raster(self, frame: int) -> Raster:
        """The same page, for reading. It may go on decoding, so the scan must stay open."""
        with decoding():
            return self._raster(frame)

    def close(self) -> None:
        self.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def decoding() -> Iterator[None]:
    """Decoders meet a damaged file with errors of every class; callers get one."""
    try:
        yield
    except (GradeboxError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise _too_many_pixels() from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise ScanError(f"the file cannot be read: {error.strerror}") from error
        raise ScanError(f"the file is cut off or damaged ({error})") from error


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_many_pixels()


def _too_many_pixels() -> LimitError:
    return LimitError(f"a page has more than {MAX_PIXELS // 10**6} million pixels; scan at 300 dpi")


def to_grey(image: Image.Image) -> Grey:
    if image.mode.startswith("I;16"):
        return np.asarray(np.asarray(image) >> 8, np.uint8)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("1", "L"):
        image = image.convert("L")
    return np.frombuffer(image.tobytes("raw", "L"), np.uint8).reshape(image.height, image.width)


def load_in_place(image: ImageFile.ImageFile) -> Grey:
    """For the modes 1 and L. Both hold a byte a pixel, so Pillow can decode into the array, which spares two copies."""
    pixels = np.zeros(image.size[::-1], np.uint8)
    image.im = Image.fromarray(pixels).im
    image.load()
    return pixels


def turned(page: Grey, turn: int) -> Grey:
    """By quarter turns anticlockwise."""
    ways = cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE
    return np.asarray(cv2.rotate(page, ways[turn % 4 - 1]), np.uint8) if turn % 4 else page


def upright(frame: Grey, turn: int, half: int | None = None) -> Grey:
    """A page after its turn. Of a spread, `half` 0 is the one that the turn brings to the left."""
    if half is not None:
        halves = np.array_split(frame, 2, axis=int(frame.shape[1] > frame.shape[0]))
        frame = halves[half if turn in (0, 1) else 1 - half]
    return turned(frame, turn)


def upright_dpi(across: float, down: float, orientation: int) -> tuple[float, float] | None:
    if not (across > 1 and down > 1):
        return None
    return (down, across) if orientation >= 5 else (across, down)


def is_oblong(dpi: tuple[float, float] | None) -> TypeGuard[tuple[float, float]]:
    return dpi is not None and 1 + SQUARE_TOLERANCE < max(dpi) / min(dpi) < MOST_OBLONG


def squared(page: Grey, dpi: tuple[float, float] | None) -> Grey:
    if not is_oblong(dpi):
        return page
    size = round(page.shape[1] * max(dpi) / dpi[0]), round(page.shape[0] * max(dpi) / dpi[1])
    check_pixels(*size)
    return to_grey(Image.fromarray(page).resize(size, Image.Resampling.NEAREST))
