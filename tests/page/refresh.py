"""Usage: refresh.py PAGE... Gives pages that the command has written the checkout's script and style.

So a change to those can be seen without building the command.
"""

import base64
import json
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "omnitrace-cli/page"


def refreshed(page):
    imports = {
        f"page/{file.relative_to(SOURCES / 'script')}": "data:text/javascript;base64,"
        + base64.b64encode(file.read_bytes()).decode()
        for file in (SOURCES / "script").rglob("*.js")
    }
    head, style = ((SOURCES / name).read_text() for name in ("head.html", "style.css"))
    rest = page[page.index('<script id="data"') :]
    modules = json.dumps({"imports": imports})
    return f'{head}<style>{style}</style>\n<script type="importmap">{modules}</script>\n{rest}'


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        path.write_text(refreshed(path.read_text()))
