"""Keeping an index equal to a site."""
