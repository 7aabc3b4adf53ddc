"""Runs the user's code, and names each write that broke backward.

The pytest plugin loads this package in every session, so it imports nothing.
"""
