"""Timings beside a yardstick in the same run. docs/performance.md has the commands."""
