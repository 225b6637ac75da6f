"""Private hosted pages: preparing them, storing them, serving them."""
