"""Keeps secrets out of the conversation: finds their values, and replaces them with marks."""
