"""One file a model, plus the preprocessing that graph models share."""
