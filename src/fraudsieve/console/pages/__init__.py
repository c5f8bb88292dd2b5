"""A module for each page, with the actions that its forms take."""
