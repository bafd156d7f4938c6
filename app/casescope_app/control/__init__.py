"""What the window does, apart from how it looks. Everything here runs on the GUI thread."""
