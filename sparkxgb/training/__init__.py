"""Fit: check the cluster, evaluate and check the rows once, place them, and have the jar train."""
