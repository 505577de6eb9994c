"""One data model, in `model`, and its renderings."""
