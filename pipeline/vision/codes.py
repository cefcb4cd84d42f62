"""The two barcode decoders. Each reads codes that the other misses."""

from dataclasses import dataclass

import numpy as np
import zxingcpp

from pipeline.errors import MissingLibraryError
from pipeline.vision.patch import Image, Points

try:
    from pyzbar import pyzbar
except ImportError as error:
    raise MissingLibraryError("The zbar library", "libzbar0") from error

# Only the expected symbology is ever tried, since others can take a part of a code for a shorter number.
SYMBOLOGIES = {
    "qr": (zxingcpp.BarcodeFormat.QRCode, pyzbar.ZBarSymbol.QRCODE),
    "code128": (zxingcpp.BarcodeFormat.Code128, pyzbar.ZBarSymbol.CODE128),
    "code39": (zxingcpp.BarcodeFormat.Code39, pyzbar.ZBarSymbol.CODE39),
}


@dataclass(frozen=True)
class Code:
    text: str
    corners: Points  # clockwise from the code's own top left


def zxing(grey: Image, symbology: str = "qr", *, turned: bool = True) -> list[Code]:
    """`turned` looks for bars down the columns too."""
    formats = zxingcpp.BarcodeFormats(SYMBOLOGIES[symbology][0])
    # At a third of its size, one dense barcode in 500 passes its check as another text.
    found = zxingcpp.read_barcodes(
        grey,
        formats,
        try_rotate=turned,
        try_downscale=symbology == "qr",
        try_invert=False,
        text_mode=zxingcpp.TextMode.Plain,
    )
    return [Code(code.text, _corners(code.position)) for code in found]


def zbar(grey: Image, symbology: str = "qr") -> list[str]:
    found = pyzbar.decode(np.ascontiguousarray(grey), [SYMBOLOGIES[symbology][1]])
    return [code.data.decode(errors="replace") for code in found]


def _corners(position: zxingcpp.Position) -> Points:
    points = position.top_left, position.top_right, position.bottom_right, position.bottom_left
    return np.array([(point.x, point.y) for point in points], float)
