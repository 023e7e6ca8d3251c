"""The forms that an output can take: smooth, clipped, split by a jump, stepped, or a ratio with a pole."""
