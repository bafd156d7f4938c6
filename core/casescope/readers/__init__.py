"""Files to cases, one module a format. Start at `read.read_input`."""
