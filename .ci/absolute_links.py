"""Rewrite the README's relative links, which PyPI cannot resolve, as absolute URLs.

Usage: python .ci/absolute_links.py README.md REPOSITORY_URL COMMIT
"""

import re
import sys
from pathlib import Path

readme_path, repository_url, commit = Path(sys.argv[1]), sys.argv[2], sys.argv[3]


def make_absolute_link(link: re.Match[str]) -> str:
    label, path = link.groups()
    return f"{label}({repository_url}/{'raw' if label[0] == '!' else 'blob'}/{commit}/{path})"


text = re.sub(
    r"(!?\[[^]]*])\((?!\w+:|#)([^)]+)\)", make_absolute_link, readme_path.read_text("utf-8")
)
readme_path.write_text(text, "utf-8")
