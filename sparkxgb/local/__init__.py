"""The steps of scoring in numpy, and the rules that `transform` shares with them."""
