"""Times our training beside other libraries'. Start it with run_scripts/benchmark.sh."""
