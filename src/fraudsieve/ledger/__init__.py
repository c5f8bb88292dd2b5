"""The ordered log of events, labels and changes, and what is kept beside it."""
