"""Markdown as a tree of plain data, which a page builds without ever parsing HTML."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from hunchlab.experiments.wording import PLACEHOLDER

_RULES = [
    *("heading", "list", "table", "reference"),
    *("autolink", "emphasis", "entity", "escape", "image", "link", "newline"),
]
# While a text is parsed, a field's number between two noncharacters stands in for it.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_STAND_IN = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")


# Its keys are `tag`, `attributes` and `children`, which are nodes.
Element = dict[str, Any]
Node = str | Element


def element(tag: str, children: list[Node], attributes: Mapping[str, str] = {}) -> Element:
    return {"tag": tag, "attributes": dict(attributes), "children": children}


def parse_page(text: str, fields: Mapping[str, str] = {}) -> list[Node]:
    """The paragraphs, lists and tables of Markdown `text`. A string is a paragraph without marks.

    Fields are filled after parsing, so their values are never markup.
    """
    return [_unwrap(block) for block in _parse_with(text, fields, is_line=False)]


def parse_text(text: str, fields: Mapping[str, str] = {}) -> Node:
    """Markdown `text` as one node. In a single line, such as "1. Never", nothing starts a list."""
    is_line = "\n" not in text.strip()
    nodes = _parse_with(text, fields, is_line)
    if not is_line:
        return element("div", nodes, {"class": "prose"})
    if all(isinstance(node, str) for node in nodes):
        return "".join(map(words, nodes)).strip()
    return nodes[0] if len(nodes) == 1 else element("span", nodes)


def parse_plain_page(text: str) -> list[Node]:
    """Plain text, in which a blank line ends a paragraph and "- " starts a list item."""
    blocks: list[Node] = []
    for paragraph in re.split(r"\n\s*\n", text):
        lead, *items = re.split(r"^- ", paragraph, flags=re.MULTILINE)
        blocks += [lead] if lead else []
        blocks += [element("ul", [element("li", [item]) for item in items])] if items else []
    return blocks


def plain_text(text: str) -> str:
    """Markdown `text` without its marks, and with each picture's alternative text in its place."""
    return " ".join(words(parse_text(text)).split())


def words(node: Node) -> str:
    if isinstance(node, str):
        return node
    inside: str = node["attributes"].get("alt", "") + "".join(map(words, node["children"]))
    return inside if node["tag"] in ("a", "em", "img", "span", "strong") else f"{inside} "


def elements(node: Node) -> Iterator[Element]:
    """`node` and every element within it."""
    if not isinstance(node, str):
        yield node
        for child in node["children"]:
            yield from elements(child)


def _unwrap(block: Node) -> Node:
    is_plain = [each["tag"] for each in elements(block)] == ["p"]
    return words(block).strip() if is_plain else block


def _parse_with(text: str, fields: Mapping[str, str], is_line: bool) -> list[Node]:
    values: list[str] = []

    def stand_in(match: re.Match[str]) -> str:
        if match[1] not in fields:
            return match[0]
        values.append(fields[match[1]])
        return f"{_OPEN}{len(values) - 1}{_CLOSE}"

    def fill(text: str) -> str:
        return _STAND_IN.sub(lambda match: values[int(match[1])], text)

    source = PLACEHOLDER.sub(stand_in, text.replace(_OPEN, "")).strip()
    return [_filled(node, fill) for node in _parse(source, is_line)]


def _filled(node: Node, fill: Callable[[str], str]) -> Node:
    if isinstance(node, str):
        return fill(node)
    attributes = {name: fill(value) for name, value in node["attributes"].items()}
    return element(node["tag"], [_filled(child, fill) for child in node["children"]], attributes)


@lru_cache(maxsize=4096)
def _parse(source: str, is_line: bool) -> list[Node]:
    tokens = _parser().parseInline(source) if is_line else _parser().parse(source)
    return _children(SyntaxTreeNode(tokens))


def _children(parent: SyntaxTreeNode) -> list[Node]:
    return [node for child in parent.children for node in _convert(child) if node]


def _convert(node: SyntaxTreeNode) -> list[Node]:
    if node.type in ("text", "text_special"):
        return [node.content]
    children = _children(node)
    if node.type == "inline" or node.hidden:
        return children
    given = {name: str(value) for name, value in node.attrs.items()}
    match node.type:
        case "image":
            alt = "".join(map(words, children))
            return [element("img", [], {"src": given["src"], "alt": alt})]
        case "link":
            return [element("a", children, {"href": given["href"]})]
        case "paragraph" if _are_pictures(children):
            return [element("p", children, {"class": "figure"})]
        case "heading":
            return [element("h2", children)]  # A screen has its own h1.
        case "th" | "td":
            # A page may have no style attributes, and a header without words heads nothing.
            look = {"class": given["style"].replace("text-align:", "align-")} if given else {}
            return [element(node.tag if children else "td", children, look)]
    return [element(node.tag, children, given)]


def _are_pictures(nodes: list[Node]) -> bool:
    return all(
        not node.strip() if isinstance(node, str) else node["tag"] == "img" for node in nodes
    )


class _Parser(MarkdownIt):
    """Leaves addresses as written, to be judged once their fields are filled."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


@cache
def _parser() -> MarkdownIt:
    return _Parser("zero").enable(_RULES)
