# For models that need no torch optimizer, such as DeepWalk and label propagation.
_target_: null
