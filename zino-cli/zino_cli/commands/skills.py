"""List, lint, install and remove skills. Only listing needs the daemon."""

import argparse
import os
from pathlib import Path

from zino_common.config_file import loader
from zino_common.errors import ZinoError, advise, brief
from zino_common.roles import rolefiles

from .. import exits
from ..terminal.output import complain, show, visible
from ..user_files import installed_skills, skill_sources, sync
from ..user_files.folders import config_folder
from ..user_files.skill_sources import Source
from .definitions import show_roles
from .parser import Parser

_FORMS = {"list": "", "lint": "PATH...", "install": "FOLDER-or-GIT-URL", "remove": "NAME"}


def skills_command(parser: Parser) -> int:
    add = parser.add
    add("--ref", help="the branch, tag or commit to install")
    add("--sha256", metavar="HASH", help="install nothing unless the content has this hash")
    add("--only", action="append", metavar="NAME", help="install this skill, and not all")
    add("--force", action="store_true", help="replace a skill from elsewhere, or one you changed")
    add("--system", action="store_true", help="for everyone, beside zino.yaml (root)")
    options, action, words = parser.parse_action(**_FORMS)
    if action == "list":
        return _list(options)
    if action == "lint":
        return _lint(options, options.words[1:])
    folder = _folder("system" if options.system else "user")
    if action == "install":
        return _install(options, folder, _source(words[0], options.ref))
    installed_skills.remove(folder, words[0])
    show(options.json, {"removed": words[0]}, visible(f"removed {folder / words[0]}"))
    return exits.OK


def _list(options: argparse.Namespace) -> int:
    listed = sync.roles(options.socket, "skill")
    for role in vars(listed)["roles"]:
        place = _folder(role["layer"]) / role["name"]
        if role["layer"] in ("user", "system") and (origin := installed_skills.origin(place)):
            role |= {"origin": origin, "changed": not installed_skills.is_as_installed(place)}
    show_roles(options.json, listed)
    return exits.OK


def _lint(options: argparse.Namespace, paths: list[str]) -> int:
    problems, count = [], 0
    for path in map(Path, paths):
        source = skill_sources.from_folder(path.parent if path.name.lower() == "skill.md" else path)
        count += len(source.skills)
        problems += [f"{each['name']}: {each['reason']}" for each in source.skipped]
        if not (source.skills or source.skipped):
            problems.append(f"{path}: no SKILL.md lies in or below it")
        for skill in source.skills:
            problems += rolefiles.lint("skill", skill.name, skill.files)
    summary = f"skills: {count}, problems: {len(problems)}"
    show(options.json, {"skills": count, "problems": problems}, *map(visible, problems), summary)
    return exits.FAILED if problems else exits.OK


def _install(options: argparse.Namespace, folder: Path, source: Source) -> int:
    names = [skill.name for skill in source.skills]
    for name in set(options.only or []) - set(names):
        raise ZinoError("not_found", f"it has no skill {brief(name)}; {advise(name, names)}")
    chosen = [skill for skill in source.skills if skill.name in (options.only or names)]
    digest = skill_sources.content_hash(chosen)
    if options.sha256 is not None and options.sha256.lower() != digest:
        problem = f"nothing was installed: the content's hash is {digest}, not {options.sha256}"
        raise ZinoError("bad_request", f"{problem}; review what changed, or choose it with --ref")
    installed = []
    for skill in chosen:
        try:
            rolefiles.read("skill", skill.name, skill.files, "user")
        except ZinoError as error:
            source.skip(skill.name, error.message)
            continue
        if not options.force and (conflict := installed_skills.conflict(folder, skill, source)):
            source.skip(skill.name, f"{conflict}; --force replaces it")
        else:
            installed_skills.put(folder, skill, source)
            installed.append(skill.name)
    for each in source.skipped:
        complain(visible(f"skipped {each['name']}: {each['reason']}"))
    if not installed:
        reason = "all were skipped" if source.skipped else "it holds no SKILL.md"
        raise ZinoError("not_found", f"no skill was installed from {source.address}: {reason}")
    result = {"installed": installed, "skipped": source.skipped, "commit": source.commit}
    lines = [*(f"installed {folder / name}" for name in installed), f"sha256 {digest}"]
    show(options.json, result | {"sha256": digest}, *map(visible, lines))
    return exits.OK


def _source(address: str, ref: str | None) -> Source:
    if os.path.isdir(address):
        if ref is None:
            return skill_sources.from_folder(Path(address))
        address = os.path.realpath(address)
    elif ":" not in address:
        raise ZinoError("usage", f"{address} is neither a folder nor a git URL")
    return skill_sources.from_git(address, ref)


def _folder(layer: str) -> Path:
    system = Path(os.environ.get("ZINO_CONFIG") or loader.DEFAULT_PATH).parent
    return (system if layer == "system" else config_folder()) / "skills"
