"""The CSV files, installed as `fdalab.data`."""
