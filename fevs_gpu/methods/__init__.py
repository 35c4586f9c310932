"""FEVS, ELF and their comparators: host code on the engine's results."""
