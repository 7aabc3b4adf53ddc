"""Runs a migrated program on its unsaved text, and notes what its expressions give and where it fails."""
