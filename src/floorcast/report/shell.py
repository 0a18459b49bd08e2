"""What every page shares: one offline file, in which users' text is escaped."""

from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from floorcast.formats.files import atomic

TEMPLATES = Path(__file__).with_name("templates")


def _asset(name: str) -> Markup:
    """One of our own style sheets or scripts, to inline."""
    return Markup((TEMPLATES / name).read_text(encoding="utf-8"))


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals["asset"] = _asset


def render_page(template: str, **context: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(context)


def write_page(path: Path, template: str, **context: Any) -> None:
    """Written piece by piece, so that embedded media are never whole in memory."""
    with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(_ENVIRONMENT.get_template(template).generate(context))
