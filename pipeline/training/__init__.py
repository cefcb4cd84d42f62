"""Trains the models in pipeline/models. Needs the `train` extra."""
