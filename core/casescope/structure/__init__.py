"""A report's sections, parts and form fields, as spans. Saved models read by these rules."""
