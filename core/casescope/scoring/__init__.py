"""Running a model over cases, fast, on the chosen device."""
