"""Searches for input that breaks a parser: run.py PARSER [libFuzzer's options]."""

import os
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["zino_agr", "zino_common"]):
    from fuzz.properties import EXAMPLES

check = {each.__name__: each for each in EXAMPLES}[sys.argv[1]]
folder = Path("build/fuzz", check.__name__)
corpus = folder / "corpus"
corpus.mkdir(parents=True, exist_ok=True)
for number, example in enumerate(EXAMPLES[check]):
    (corpus / f"example-{number}").write_bytes(example)
options = [f"-artifact_prefix={folder}{os.sep}", "-max_len=2048", "-timeout=10", "-verbosity=0"]
atheris.Setup([sys.argv[0], *options, "-print_final_stats=1", *sys.argv[2:], str(corpus)], check)
atheris.Fuzz()
