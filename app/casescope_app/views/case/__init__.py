"""The Case tab: what the model says of one case, and why."""
