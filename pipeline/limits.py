"""The largest inputs that are accepted. Each sits above real use and below what would stop a small box."""

# 2,000 A3 pages in colour at 600 dpi, as JPEG, come to about 10 GiB.
MAX_FILE_BYTES = 16 << 30
# The largest feeders, refilled without a pause, put about 2,000 pages in a file.
MAX_PAGES = 5_000
# A3 at 600 dpi is 70 million; this leaves room for the scanner's overscan.
MAX_PIXELS = 85_000_000
# Unpacked. A 64-page blank scanned in colour at 300 dpi is about 100 MiB.
MAX_PACK_BYTES = 256 << 20
# The thickest booklets have 64 pages, and every page's reference is held in each worker.
MAX_PACK_PAGES = 200
