"""Prepared forms are kept in files. Workers map them, and so share one copy and load only the pages that they meet."""
