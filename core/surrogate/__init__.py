"""What every surrogate offers, and how one is chosen and stored."""
