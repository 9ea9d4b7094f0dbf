"""From overrides to checked objects."""
