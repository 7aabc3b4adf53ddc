"""The edits that rest on a run: the cures of its error, and the answers that its values give to the to-do list."""
