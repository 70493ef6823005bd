"""Recipes' stages, cross-validation, sweeps and reports."""
