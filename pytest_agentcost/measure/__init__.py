"""From exchanges to a `Run`: tokens, caching and dollars for each step."""
