"""For tools that look for setup.py; the metadata stands in pyproject.toml."""

from setuptools import setup

setup()
