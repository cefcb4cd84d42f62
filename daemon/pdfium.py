"""PDFium must never be used by two threads at once. Whatever opens a PDF or a pack beside a web server holds this."""

import threading

lock = threading.RLock()
