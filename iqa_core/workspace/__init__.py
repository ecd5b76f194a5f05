"""What is kept between runs: the SQLite store and background jobs."""
