"""The real programs on simulated scans: the demo, the chaos run, the soak and two timings. Tests share the rig."""
