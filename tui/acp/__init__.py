"""The client for editors: it translates between the Agent Client Protocol and etabli's own."""
