"""Hides the package of this name, of which sonic-mgmt's PFC and ECN tests need one class."""
