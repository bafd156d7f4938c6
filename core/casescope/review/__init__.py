"""Reviewing a cohort: code lists, checks, decisions, the workspace that keeps them, and exports."""
