"""The loopback server that brings the requests of child processes to a handler."""
