"""The neural networks: mathematics, layers with weights, and one way to train and export them."""
