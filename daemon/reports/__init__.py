"""Results come out: the same exports and analysis on a box and at the office."""
