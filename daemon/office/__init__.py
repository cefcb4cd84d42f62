"""The central office: it collects every box's results, sends exams down, and shows the fleet."""
