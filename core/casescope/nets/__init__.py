"""Torch modules: the plain, readable definition of each network."""
