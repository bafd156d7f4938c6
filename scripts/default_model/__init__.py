"""Rebuilds the default model: `python -m scripts.default_model --data DATA`. See docs/default-model.md."""
