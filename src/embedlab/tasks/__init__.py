"""Splits and metrics: all that touches held-out labels or edges."""

from embedlab.lazy import exports

__getattr__ = exports(
    __name__,
    {
        "Classify": "classify",
        "Link": "link",
        "NodeTask": "node_task",
        "Probe": "probe",
        "Rating": "rating",
        "Regress": "regress",
    },
)
