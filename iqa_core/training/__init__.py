"""The training loop, simulated defects, and the recipe of the shipped model."""
