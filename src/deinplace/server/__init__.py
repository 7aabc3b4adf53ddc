"""The language server: findings on unsaved text, and their edits as quick fixes."""
