"""How many tokens a block is worth on a given model."""
