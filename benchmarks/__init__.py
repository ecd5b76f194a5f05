"""Timings. Run them on an idle machine; docs/benchmarks.md has the commands."""
