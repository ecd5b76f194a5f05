"""The recipe of the shipped model: its data, its training and its measurement."""
