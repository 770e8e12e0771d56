"""Hides the package of this name that drives IxNetwork, so that sonic-mgmt drives pfcbench."""
