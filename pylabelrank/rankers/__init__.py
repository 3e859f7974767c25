"""The estimators, all on one base class."""
