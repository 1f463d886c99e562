"""Follows a page as a reader would. docs/contributing/docs.md says what is done with each kind of block."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.docs.pages import ROOT

TIME_LIMIT_SECONDS = 120
FILE_HEADING = re.compile(r"# (?P<path>[\w./-]+\.\w+)(?P<in_part>, in part)?\n")
# What differs from one run to the next.
UNSTABLE = [
    r"\b[0-9a-f]{12,16}\b",  # the id of a run, a trial or a resource
    r"\b(RQ-|PA-|ZQX)\d+",  # a case, authorization or member number
    r"\b\d+\.\d(?![\d%])",  # seconds, which have one decimal place where scores have more
]


class Reader:
    """Someone at a terminal, in a folder that has the examples of a clone."""

    def __init__(self, scratch):
        self.folder = scratch / "clone"
        self.folder_note = scratch / "current-folder"
        self.output = ""
        self.trial = None
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        shutil.copy(ROOT / "examples/api_agent.py", self.folder / "my_agent.py")

    def run(self, command):
        """Run a command in the current folder, and assert the status that its comment gives, or else 0."""
        if self.trial:
            command = re.sub(r"\bTRIAL\b", self.trial, command)
        script = f"{command}\nstatus=$?\npwd > {shlex.quote(str(self.folder_note))}\nexit $status"
        finished = subprocess.run(
            ["bash", "-c", script],
            cwd=self.folder,
            env=environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=TIME_LIMIT_SECONDS,
        )
        stated = re.search(r"# exits (\d+)$", command)
        status = int(stated[1]) if stated else 0
        assert finished.returncode == status, (
            f"{command}\nexited with {finished.returncode}:\n{finished.stdout}{finished.stderr}"
        )
        self.folder = Path(self.folder_note.read_text().strip())
        self.output = finished.stdout
        if printed := re.search(r"opseval replay ([0-9a-f]+)", self.output):
            self.trial = printed[1]

    def run_commands(self, block):
        for command in commands_in(block):
            self.run(command)

    def compare_text(self, block):
        missing = first_missing_line(block, self.output)
        assert missing is None, f"{missing!r} is not in its place in:\n{self.output}"

    def compare_json(self, block):
        missing = key_paths(json.loads(block)) - key_paths(json.loads(self.output))
        assert not missing, f"the output has no {sorted(missing)}"

    def save_settings(self, block):
        path = self.save(block)
        # Listing a kind loads each file of that kind, and refuses a bad one.
        kind = "agents" if path.name == "opseval.toml" else path.parent.name
        self.run(f"opseval list {kind}")

    def use_python(self, block):
        heading = FILE_HEADING.match(block)
        if heading is None:
            self.run(shlex.join(["python", "-c", block]))
        elif heading["in_part"]:
            excerpt = block[heading.end() :]
            assert excerpt in (self.folder / heading["path"]).read_text("utf-8"), "the file has changed"
        else:
            compile(block, self.save(block), "exec")

    def apply_diff(self, block):
        _, heading, *lines = block.splitlines(keepends=True)
        path = self.folder / heading.removeprefix("+++").strip()
        before = "".join(line[1:] for line in lines if not line.startswith("+"))
        after = "".join(line[1:] for line in lines if not line.startswith("-"))
        text = path.read_text("utf-8")
        assert text.count(before) == 1, "the diff does not fit the file"
        path.write_text(text.replace(before, after), "utf-8")

    def save(self, block):
        """Write a block to the file that its first line names, and return the path."""
        heading = FILE_HEADING.match(block)
        assert heading, "start the block with its file's name, such as `# faults/ours.yaml`"
        path = self.folder / heading["path"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block, "utf-8")
        return path


def environment():
    """Return an environment with this Python's programs, and none of the developer's keys or settings."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in ("HOME", "TMPDIR", "NO_PROXY", "no_proxy") or name.startswith("PYTHON")
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return kept | {"PATH": path, "COLUMNS": "160", "PYTHONUTF8": "1"}


def commands_in(block):
    """Return a shell block's commands, each on one line."""
    lines = block.replace("\\\n", " ").splitlines()
    return [line.strip() for line in lines if line.strip()]


def stable(line):
    """Return a line without its spacing, and without what differs between runs."""
    for pattern in UNSTABLE:
        line = re.sub(pattern, "?", line)
    return " ".join(line.split())


def first_missing_line(shown, output):
    """Return the first shown line that the output lacks, in that order, or None."""
    remaining = (stable(line) for line in output.splitlines())
    for line in shown.splitlines():
        if line.strip() in ("", "…"):
            continue
        pattern = ".*".join(re.escape(part) for part in stable(line).split("…"))
        if not any(re.fullmatch(pattern, candidate) for candidate in remaining):
            return line
    return None


def key_paths(value, prefix=""):
    """Return the dotted path of every key in some JSON."""
    paths = set()
    if isinstance(value, list):
        for each in value:
            paths |= key_paths(each, prefix)
    elif isinstance(value, dict):
        for key, each in value.items():
            paths |= {prefix + key} | key_paths(each, f"{prefix}{key}.")
    return paths
