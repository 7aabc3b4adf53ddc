- id: deinplace-check
  name: deinplace check
  description: Find in-place PyTorch writes. Runs none of your code.
  entry: deinplace check --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true

- id: deinplace-fix
  name: deinplace fix
  description: Rewrite in-place PyTorch writes that the analysis finds safe to rewrite.
  entry: deinplace fix --force-exclude
  # The hook's own environment lacks the project's dependencies. Set `args` to verify with `--python`.
  args: [--no-verify]
  language: python
  types_or: [python, jupyter]
  require_serial: true
