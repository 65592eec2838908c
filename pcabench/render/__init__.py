"""Turns a Record into text, figures and files. Nothing here fits or tests anything."""
