"""The spec, records and errors that every other package shares."""
