"""The Python API. docs/python.md has examples."""
