# Unbuffered, so that a call that times out still returns its output so far.
interpreter: [python3, -u]
suffix: .py
network: proxy
packages: true
environment:
  PYTHONPATH: /workspace
  PYTHONDONTWRITEBYTECODE: "1"
validator:
  command:
    - python3
    - -ISc
    - |
      import sys
      sys.tracebacklimit = 0
      compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec")
