"""The lessons, installed as `fdalab.notebooks`."""
