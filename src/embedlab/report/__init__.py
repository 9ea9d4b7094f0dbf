"""Figures, and the HTML page of a run or a study."""
