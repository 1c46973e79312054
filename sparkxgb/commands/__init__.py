"""One module for each command of `sparkxgb.cli`, and the files that they write."""
