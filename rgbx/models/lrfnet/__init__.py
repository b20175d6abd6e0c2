"""LRFNet: Lin, Lin and Guo, Label-guided Real-time Fusion Network, 2023."""
