"""Edits that would make recorded runs cheaper, and what each is worth."""
