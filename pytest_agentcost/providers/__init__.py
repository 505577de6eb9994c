"""One file for each wire format. Every module here that defines `ADAPTER` is found by `registry`."""
