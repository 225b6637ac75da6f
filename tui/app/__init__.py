"""The full-screen app: its layout, start-up and link to the session."""
