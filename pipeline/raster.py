"""A scan's grey pixels, as reading asks for them: at 300 dpi mostly at half size, and in full round a barcode."""

from typing import Any

import cv2
from numpy.typing import NDArray


class Raster:
    """Of a page that is decoded already. A kind of scan that can decode just what is asked for overrides this."""

    def __init__(self, grey: NDArray[Any]) -> None:
        self.shape, self._grey = grey.shape, grey

    @property
    def whole(self) -> NDArray[Any]:
        return self._grey

    def band(self, top: int, bottom: int) -> NDArray[Any]:
        return self.whole[top:bottom]

    def darkness_at_half_size(self) -> NDArray[Any]:
        """With black at 255, as reading has it."""
        half = halved(self.whole)
        return cv2.bitwise_not(half, half)


def halved(image: NDArray[Any]) -> NDArray[Any]:
    height, width = (max(1, side // 2) for side in image.shape)
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
