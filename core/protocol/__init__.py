"""All that passes between core and a client."""
