"""Programs that run in a run's folder, from inputs.json to outputs.json. They need the standard library alone."""
