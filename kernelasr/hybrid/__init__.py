"""Segment features, the machines that judge them, and the weighing of evidence."""
