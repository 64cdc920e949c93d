"""What surrounds descent: preparing, the stable rate, the last digits, and inference."""
