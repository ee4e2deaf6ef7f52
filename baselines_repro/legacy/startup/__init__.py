"""The folder that child processes have on their PYTHONPATH."""
