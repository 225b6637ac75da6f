"""What one simple command does, found by applying the tables to its words."""
