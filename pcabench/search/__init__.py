"""Scores candidates on shared splits, chooses among them, and tests their differences."""
