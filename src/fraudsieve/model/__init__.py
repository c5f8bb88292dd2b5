"""The model directory, and scoring a table with it."""
