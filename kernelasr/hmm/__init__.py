"""Gaussian mixtures, their statistics and updates, and feature transforms."""
