"""Runs of the real daemon on simulated scans: the demo, the chaos run and the soak. The tests share their rig."""
