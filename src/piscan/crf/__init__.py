"""Classify genes in a two-condition time course with a CRF and the LASSO."""
