"""Filling a page's template. Jinja escapes every value, so names stay text."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from rgbx.base.errors import RgbxError

SIGNATURE = '<meta name="generator" content="rgbx">'


def write_page(template: str, out: Path, **values: object) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template(template).render(values)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8", errors="replace")


def check_page_target(out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm") or (out.exists() and not _is_ours(out)):
        raise RgbxError(f"--out {out}: give an .html file that is new, or an earlier report.")


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(500)
