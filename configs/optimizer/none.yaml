# For models that make their own updates.
_target_: null
