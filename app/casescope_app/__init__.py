"""CaseScope's window and command line."""
