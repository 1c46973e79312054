"""Transform: the jar gives margins, and SQL derives every output column from them."""
