"""A file becomes frames: pixels, eye, time, and the field box."""
