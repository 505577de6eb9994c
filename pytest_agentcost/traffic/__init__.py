"""What happens to a test's HTTP requests: replayed, recorded, or refused."""
