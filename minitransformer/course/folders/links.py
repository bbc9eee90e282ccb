"""Markdown links between the course's files."""

import posixpath
import re
from collections.abc import Container
from urllib.parse import unquote, urlsplit

# Code comes first in the pattern, so that what looks like a link inside it is passed over.
CODE_OR_LINK = re.compile(
    r"^ *```.*?^ *```|`[^`\n]*`"
    r"|!?\[(?P<text>(?:`[^`\n]*`|[^\[\]`])*)\]\((?P<address>[^()\s]+)\)",
    re.MULTILINE | re.DOTALL,
)


def target_of(address: str, page: str) -> str | None:
    """The file that a link on `page` leads to, from the root. None for a link to the web."""
    parts = urlsplit(address)
    if parts.scheme or parts.netloc:
        return None
    if not parts.path:
        return page
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(parts.path)))


def without_dead_links(markdown: str, page: str, present: Container[str]) -> str:
    """Each link to a file that is not present becomes plain text."""

    def replacement(found: re.Match[str]) -> str:
        target = target_of(found["address"], page) if found["address"] else None
        return found[0] if target is None or target in present else found["text"]

    return CODE_OR_LINK.sub(replacement, markdown)
