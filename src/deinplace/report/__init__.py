"""Results as text, as a patch, and in the formats that other tools read. Nothing here prints."""
