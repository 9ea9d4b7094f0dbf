"""Many runs at once: sweeps, searches and paper tables."""
