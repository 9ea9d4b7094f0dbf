"""The run folder, and queries on it. Nothing here imports torch."""
