"""Comparing a device with the CPU, for `doctor --full`."""
