"""Splits and metrics: all that touches held-out labels or edges."""
