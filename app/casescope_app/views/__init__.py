"""The parts of the window, one package a tab."""
