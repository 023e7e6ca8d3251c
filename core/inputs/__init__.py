"""The laws of the inputs, and designs drawn from them."""
