"""Latency beside plain PyTorch and the stock runtimes."""
