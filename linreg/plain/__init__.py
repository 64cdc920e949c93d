"""The plain model's training around descent itself: preparing, a stable rate, last digits,
inference.
"""
