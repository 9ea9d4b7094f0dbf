"""The small typed contracts through which datasets, tasks, models and the trainer meet."""
