"""Reading and drawing the results of runs. Internal."""
