"""Where to run the simulator next."""
