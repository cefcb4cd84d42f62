"""Barcodes as grids of modules: true is dark, and there is no quiet zone."""

import numpy as np
import zxingcpp

from pipeline.vision.patch import Image


def qr_code(text: str) -> Image:
    # Level Q survives the loss of a quarter of the code, such as a pen stroke across it.
    return _modules(zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode, ec_level="Q"))


def code128(text: str) -> Image:
    return _modules(zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.Code128))[:1]


def _modules(barcode: zxingcpp.Barcode) -> Image:
    return np.asarray(barcode.to_image(add_quiet_zones=False)) < 128
