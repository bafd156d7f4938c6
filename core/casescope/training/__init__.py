"""Fitting a model to labelled cases."""
