"""Benchmarks of quality, speed and memory. Each module is a command."""
