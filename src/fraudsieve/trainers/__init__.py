"""Each module fits one kind of model and yields a light scorer."""
