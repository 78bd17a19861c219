"""A study's texts as a browser gets them: Markdown parsed, fields filled and pictures by hash."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from hunchlab.experiments.markup import (
    Element,
    Node,
    elements,
    parse_page,
    parse_plain_page,
    parse_text,
    words,
)
from hunchlab.experiments.responses.question import Question, Shown
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.schema.pictures import PICTURES_FOLDER
from hunchlab.experiments.section import Problem
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Cell
from hunchlab.experiments.wording import substitute

_WEB_ADDRESS = re.compile(r"https?://[^\s/]|mailto:", re.IGNORECASE)
_UNPARSED_PICTURE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
Fields = Mapping[str, str]


class Passage(NamedTuple):
    """A text of the study file, with each set of fields that fills it."""

    key: str
    text: str
    fillings: list[Fields]
    is_page: bool = False

    def parse(self, fields: Fields) -> list[Node]:
        return parse_page(self.text, fields) if self.is_page else [parse_text(self.text, fields)]

    def elements(self, fields: Fields) -> list[Element]:
        return [each for node in self.parse(fields) for each in elements(node)]


class Presenter:
    """Whatever it returns is safe to build: it has known tags, web links and our own pictures."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self.is_markdown = bool(study.blocks) if study.markdown is None else study.markdown

    def page(self, text: str, fields: Fields = {}) -> list[Node]:
        if not self.is_markdown:
            return parse_plain_page(substitute(text, fields))
        return [self._addressed(node) for node in parse_page(text, fields)]

    def text(self, text: str, fields: Fields = {}) -> Node:
        if not self.is_markdown:
            return substitute(text, fields)
        return self._addressed(parse_text(text, fields))

    def stimulus(self, cell: Cell) -> list[Node]:
        return self.page(cell.block.stimulus or "", cell.fields)

    def question(self, cell: Cell, question: Question, shown: Shown) -> dict[str, Any]:
        """What the question's module in the browser is given."""
        view = cell.view(question, shown)
        if not self.is_markdown:
            return view
        for path, text in _markdown_of(question):
            table: Any = view
            for step in path[:-1]:
                table = table[step]
            _, text, fields = self._as_written(cell, text)
            table[path[-1]] = self.text(text, fields)
        return view

    @cached_property
    def needs_media(self) -> bool:
        """Whether its page must load what shows Markdown, pictures and stimuli."""
        return self.is_markdown or any(block.stimulus for block in self._study.blocks)

    def picture_paths(self) -> dict[str, str]:
        """Each picture's path, and the first key that shows it. Raises a `Problem` for a fault."""
        paths: dict[str, str] = {}
        for passage in self.passages() if self.is_markdown else ():
            _refuse_unparsed_picture(passage)
            if any(each["tag"] in ("a", "img") for each in passage.elements(passage.fillings[0])):
                for fields in passage.fillings:
                    for each in passage.elements(fields):
                        if path := _check(each, passage.key):
                            paths.setdefault(path, passage.key)
        return paths

    def passages(self) -> Iterator[Passage]:
        """Every text that is Markdown, or that would be."""
        study = self._study
        for page in ("consent", "instructions", "debrief"):
            yield Passage(f"text.{page}", getattr(study.text, page), [study.placeholders], True)
        for number, each in enumerate(study.comprehension.questions, start=1):
            key = f"comprehension.questions[{number}]"
            yield Passage(f"{key}.question", each.question, [{}])
            yield from (Passage(f"{key}.options", option, [{}]) for option in each.options)
        for number, block in enumerate(study.timeline.blocks.values(), start=1):
            yield from self._block_passages(block, f"blocks[{number}]")

    def _block_passages(self, block: Block, key: str) -> Iterator[Passage]:
        cells = list(self._study.timeline.cells_of(block))
        if block.stimulus:
            yield Passage(f"{key}.stimulus", block.stimulus, [c.fields for c in cells], True)
        for number, question in enumerate(block.questions, start=1):
            for path, text in _markdown_of(question):
                place = "".join(f".{s}" if isinstance(s, str) else f"[{s + 1}]" for s in path)
                found: dict[tuple[str, str], list[Fields]] = {}
                for cell in cells:
                    own_key, written, fields = self._as_written(cell, text)
                    at = own_key or f"{key}.questions[{number}]{place}"
                    found.setdefault((at, written), []).append(fields)
                yield from (Passage(*each, fillings) for each, fillings in found.items())

    def _as_written(self, cell: Cell, text: str) -> tuple[str, str, Fields]:
        """The key, text and fields of the short form's own wording, which expands into a field."""
        study, fields = self._study, cell.fields
        if study.blocks:
            return "", text, fields
        name = cell.levels.get("condition", "")
        if cell.block.practice and study.practice:
            name, fields = study.practice.condition or study.baseline or "", study.practice.item
        if text in ("{trial.cue}", "{cue.text}"):
            return "trial.cue", study.trial.cue or "", fields
        if text in ("{question}", "{judgment.text}"):
            return f"conditions.{name}.question", study.conditions[name].question, fields
        return "", text, cell.fields

    def _addressed(self, node: Node) -> Node:
        for each in elements(node):
            if path := _check(each, "text"):
                picture = self._study.pictures[path]
                each["attributes"] |= {"src": f"/{PICTURES_FOLDER}/{picture.file}"}
                each["attributes"] |= {"class": "picture", "decoding": "sync"}
                each["attributes"] |= {"width": str(picture.width)} if picture.width else {}
            elif each["tag"] == "a":
                each["attributes"] |= {"target": "_blank", "rel": "noopener noreferrer"}
        return node


def _markdown_of(question: Question) -> Iterator[tuple[tuple[Any, ...], str]]:
    """Each of its Markdown texts, and the keys and indices that lead to it in its view."""
    for setting, value in question.model_dump(include=set(question.markdown)).items():
        if isinstance(value, str):
            yield (setting,), value
        for index, each in enumerate(value if isinstance(value, list) else ()):
            if isinstance(each, str):
                yield (setting, index), each
            else:
                yield (setting, index, "text"), each["text"]


def _check(element: Element, key: str) -> str | None:
    """The path, if it is a picture. Raises a `Problem` for a link or picture that we refuse."""
    attributes = element["attributes"]
    if element["tag"] == "a" and not _WEB_ADDRESS.match(attributes["href"]):
        fix = "Start the address with https://, http:// or mailto:."
        raise Problem(key, f"links to {attributes['href']!r}. {fix}")
    if element["tag"] != "img":
        return None
    path = attributes["src"].strip()
    if not path:
        raise Problem(key, "has a picture without a path. Name its file between the brackets.")
    if not attributes["alt"].strip():
        fix = f"Say what it shows, for people who cannot see it: ![Two urns]({path})."
        raise Problem(key, f"shows {path!r} without alternative text. {fix}")
    return path


def _refuse_unparsed_picture(passage: Passage) -> None:
    blank = dict.fromkeys(passage.fillings[0], "…")
    left = _UNPARSED_PICTURE.search(" ".join(map(words, passage.parse(blank))))
    if left and "\\" not in passage.text:
        fix = "Put a path with spaces in angle brackets: ![Two urns](<two urns.png>)."
        raise Problem(passage.key, f"has {left[0]}, which would show as typed. {fix}")
