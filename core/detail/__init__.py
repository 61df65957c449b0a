"""Choosing the least detail that a picture can show."""
