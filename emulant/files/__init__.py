"""The files in which users describe a study."""
