"""The agent itself: it takes messages and emits events, and knows no screen."""
