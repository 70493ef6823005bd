"""Graphs, alignment and N-best search over scores from any model."""
