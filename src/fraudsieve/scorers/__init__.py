"""Features to margins, and to each feature's share of them."""
