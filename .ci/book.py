"""Builds the manual, checks its links, and runs each command that it and the README show.

Usage: python3 .ci/book.py PATH/TO/splitbrain [PAGE.md ...]
PLAYGROUND names what sim/play/build.sh wrote (default: playground.html).
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).resolve().parent.parent
PLAYGROUND = ROOT / "book/html/playground.html"
# .ci/run has a step for each of these.
RUN_ELSEWHERE = re.compile(r"cargo test( +#.*)?$|cargo install |\.ci/run|sim/play/build\.sh|splitbrain play")


class Page(HTMLParser):
    """The anchors and the links of one page."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors: set[str] = set()
        self.links: list[str] = []
        self.feed(path.read_text())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name == "id":
                self.anchors.add(value)
            elif value and (tag, name) in {("a", "href"), ("img", "src")}:
                self.links.append(value)


def build() -> list[str]:
    """mdBook exits 0 on a broken include, so its log is read too."""
    log = subprocess.run(["mdbook", "build", ROOT / "book"], stderr=subprocess.PIPE, text=True)
    shutil.copy(os.environ.get("PLAYGROUND", ROOT / "playground.html"), PLAYGROUND)
    complaints = [line for line in log.stderr.splitlines() if re.search("ERROR|WARN", line)]
    return complaints + ([log.stderr] if log.returncode else [])


def broken_links() -> list[str]:
    pages = {path: Page(path) for path in (ROOT / "book/html").rglob("*.html")}
    pages[PLAYGROUND].anchors |= {f"scenario={path.stem}" for path in ROOT.glob("scenarios/*/*.toml")}
    links = [(path, link) for path, page in pages.items() for link in page.links]
    for path in [ROOT / "README.md", ROOT / "reports/README.md"]:
        links += [(path, link) for link in re.findall(r"\]\(([^)]+)\)", path.read_text())]
    broken = []
    for path, link in links:
        url = urlsplit(link)
        target = (path.parent / unquote(url.path)).resolve() if url.path else path
        lacks_anchor = url.fragment and target in pages and url.fragment not in pages[target].anchors
        if not url.scheme and not link.startswith("/") and (lacks_anchor or not target.exists()):
            broken.append(f"{path}: broken link {link}")
    # An include of an anchor that does not exist leaves an empty block, and no complaint.
    empty = re.compile(r"<pre[^>]*><code[^>]*>\s*</code>")
    return broken + [f"{path}: empty code block" for path in pages if empty.search(path.read_text())]


def failed_commands(page: Path, binary: Path) -> list[str]:
    """A page's `sh` blocks run in order, in a folder of their own. `cargo` runs in the checkout."""
    environment = os.environ | {"PATH": f"{binary.parent}{os.pathsep}{os.environ['PATH']}"}
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        for name in ["scenarios", "book/examples"]:
            shutil.copytree(ROOT / name, Path(folder, name))
        shutil.copytree(ROOT / "book/examples/ttl", folder, dirs_exist_ok=True)
        for block in re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S):
            script = "\n".join(line for line in block.splitlines() if not RUN_ELSEWHERE.match(line))
            result = subprocess.run(
                ["bash", "-euo", "pipefail", "-c", script],
                cwd=ROOT if re.search(r"^(\w+=\S+ )*cargo ", script, re.M) else folder,
                env=environment,
                capture_output=True,
                text=True,
            )
            if result.returncode:
                failed.append(f"{page}: exit {result.returncode}\n{script}\n{result.stdout}{result.stderr}")
    return failed


def main() -> None:
    binary, *chosen = [Path(argument).resolve() for argument in sys.argv[1:]]
    faults = [] if chosen else build() or broken_links()
    for page in chosen or [ROOT / "README.md", *sorted((ROOT / "book/src").rglob("*.md"))]:
        print(page.relative_to(ROOT), flush=True)
        faults += failed_commands(page, binary)
    sys.exit("\n".join(faults) or None)


main()
