name: platform
description: A cluster, and something on it, in one program
runtime:
  name: python
  options:
    virtualenv: .venv
