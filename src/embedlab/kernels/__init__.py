"""The fast paths beneath the models: arrays in, arrays out."""
