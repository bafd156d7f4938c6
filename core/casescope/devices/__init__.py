"""Choosing a device, computing on it safely, and moving data to and from it."""
