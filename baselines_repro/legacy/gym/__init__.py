"""The gym of 2017 to 2020, on Gymnasium's tasks."""
