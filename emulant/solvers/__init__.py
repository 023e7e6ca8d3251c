"""The kinds of solver that a study file can name. Each is a program that runs in a folder of its own."""
