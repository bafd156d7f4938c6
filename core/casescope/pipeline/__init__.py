"""Cases in, results out: the one path of the window, the commands and the Python API."""
