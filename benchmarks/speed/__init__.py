"""The speed targets, each as a ratio or a time from one run: python -m benchmarks.speed"""
