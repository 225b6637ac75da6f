"""Carries out the operations: one module for each module of `core/protocol` that has some."""
