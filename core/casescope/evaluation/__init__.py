"""Answers scored against labels: by task, by class, by slice and against another model's. No torch."""
