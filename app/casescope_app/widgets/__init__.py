"""Reusable widgets. They know nothing of models or cases."""
