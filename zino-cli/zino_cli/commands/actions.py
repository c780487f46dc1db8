"""A command's actions, each with the words that it takes. The first is the default."""

import argparse

from zino_common.errors import ZinoError, advise, brief

Forms = dict[str, str]
"""Such as {"get": "CHANNEL PATH [LOCAL]"}. A last word that ends in ... takes all that are left."""


def add(parser: argparse.ArgumentParser, forms: Forms) -> None:
    usages = (f"%(prog)s [OPTION...] {action} {form}".rstrip() for action, form in forms.items())
    parser.usage = "\n       ".join(usages)
    default = f"(default: {next(iter(forms))})"
    parser.add_argument("words", nargs="*", metavar=f"{{{','.join(forms)}}}", help=default)
    parser.set_defaults(program=parser.prog)


def chosen(options: argparse.Namespace, forms: Forms) -> tuple[str, list[str]]:
    """The action and its words, with "" for each that is left out."""
    words: list[str] = list(options.words)
    default = next(iter(forms))
    if words and words[0] not in forms and not forms[default]:
        raise ZinoError("usage", f"{brief(words[0])} is no action; {advise(words[0], forms)}")
    action = words.pop(0) if words and words[0] in forms else default
    names = forms[action].split()
    if names[:1] == ["CHANNEL"] and options.channel:
        words.insert(0, options.channel)
    if forms[action].endswith("...") and len(words) > len(names):
        words[len(names) - 1 :] = [" ".join(words[len(names) - 1 :])]
    if not sum(not name.startswith("[") for name in names) <= len(words) <= len(names):
        raise ZinoError("usage", f"use it as: {options.program} {action} {forms[action]}".rstrip())
    return action, words + [""] * (len(names) - len(words))
