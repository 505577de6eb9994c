"""HTTP as bytes and JSON, with no knowledge of any provider."""
