"""The rules. Each turns writes that the analysis has judged into proposals."""
