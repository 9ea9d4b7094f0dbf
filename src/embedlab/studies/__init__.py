"""Many runs at once: sweeps, searches, paper tables, and the race of `model=auto`."""

from embedlab.lazy import exports

__getattr__ = exports(__name__, {"Race": "race"})
