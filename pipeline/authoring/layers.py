"""Lays one PDF's pages under another's. PDFium would walk the whole file for each page that it changes."""

import io
from itertools import cycle


def laid_under(lower: bytes, upper: bytes, spare_pages: int = 0) -> bytes:
    """The lower pages are stored once and repeat to the end, each time followed by `spare_pages` with none."""
    import pikepdf  # slow to import, and only printing needs it

    with pikepdf.open(io.BytesIO(lower)) as below, pikepdf.open(io.BytesIO(upper)) as document:
        forms = [document.copy_foreign(page.as_form_xobject()) for page in below.pages]
        for page, form in zip(document.pages, cycle([*forms, *[None] * spare_pages])):
            if form is not None:
                name = page.add_resource(form, pikepdf.Name.XObject, pikepdf.Name.Lower)
                page.contents_add(f"{name} Do\n".encode(), prepend=True)
        document.save(file := io.BytesIO(), deterministic_id=True, min_version=below.pdf_version)
    return file.getvalue()
