"""What requests and replies hold."""
