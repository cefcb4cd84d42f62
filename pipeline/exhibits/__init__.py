"""Shows people how a test was read: pictures of it, the notes drawn on them, and the PDF for an appeal."""
