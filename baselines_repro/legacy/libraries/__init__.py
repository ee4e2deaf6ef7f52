"""Python and other libraries as they were in 2020. `patches` says what is done to each once it has been imported."""
