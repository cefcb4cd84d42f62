"""Makes sample exams, fills them in and scans them, for the demo, the tests and training."""
