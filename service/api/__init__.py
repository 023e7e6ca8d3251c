"""Routes, request and reply schemas, errors and guards."""
