"""The feature engine: the kernel, the catalogue of features, and encoding."""
