"""A study with every type of question, and how one person answers it in any browser."""

from dataclasses import dataclass, field

import tomli_w

from tests.support.picture_study import SVG
from tests.support.webdriver import wait_until

LONG = [
    f"Reason {letter}: it is what most people whom I know would have said"
    for letter in "ABCDEFGHIJ"
]
BALLS = ["red", "blue", "green"]
PICTURES = [{"name": ball, "text": f"![A {ball} ball]({ball}.svg)"} for ball in BALLS]


@dataclass
class Asked:
    """`select` and `fill` name options by their text, or by their picture's alternative text."""

    settings: dict
    exported: dict
    select: list = field(default_factory=list)
    fill: dict = field(default_factory=dict)
    typed: str = ""
    slide: float | None = None

    @property
    def name(self):
        return self.settings["name"]

    @property
    def path(self):
        """The XPath of what holds its text and its control."""
        return f"//*[self::h1 or self::label][starts-with(., '{self.settings['text']}')]/.."


def ask(name, type, exported, *, select=(), fill=(), typed="", slide=None, **settings):
    """`exported` has the expected cells, by what follows the name in their column."""
    settings = {"name": name, "type": type, "text": f"What of {name}?"} | settings
    cells = {name + suffix: cell for suffix, cell in exported.items()}
    return Asked(settings, cells, list(select), dict(fill), typed, slide)


def questions(prefix):
    return [
        ask(
            f"{prefix}lean", "slider", {"": "1.5"}, min=-3, max=3, step=0.5, slide=0.75, typed="1.5"
        ),
        ask(
            f"{prefix}far", "number", {"": "1234.5"}, min=0, decimals=1, unit="km", typed="1,234.5"
        ),
        ask(
            f"{prefix}sure",
            "choice",
            {"": "10", "_rating": "11"},
            select=["10"],
            options=list(range(11)),
            layout="row",
            low_label="Not sure",
            high_label="Sure",
        ),
        ask(
            f"{prefix}ball",
            "choice",
            {"": "blue"},
            select=["A blue ball"],
            options=PICTURES,
            layout="row",
            shuffle=True,
        ),
        ask(
            f"{prefix}why",
            "choice",
            {"_r1": "TRUE", "_r2": "FALSE", "_r9": "TRUE"},
            select=[LONG[9], LONG[2], LONG[1], LONG[2]],
            multiple=True,
            options=[{"name": f"r{n}", "text": text} for n, text in enumerate(LONG)],
        ),
        ask(
            f"{prefix}worst",
            "rank",
            {"_Rain": "2", "_Snow": "3", "_Fog": "1"},
            select=["Snow", "Fog", "Snow", "Rain", "Snow"],
            options=["Rain", "Snow", "Fog"],
            shuffle=True,
        ),
        ask(
            f"{prefix}bet",
            "allocate",
            {"_red": "70", "_blue": "0", "_green": "30"},
            fill={"A green ball": "30", "A red ball": "70"},
            options=PICTURES,
            unit="points",
        ),
        ask(f"{prefix}note", "text", {"": "a <b> c"}, typed="a <b> c"),
    ]


# One to a screen under a stimulus, and then all on the one screen of a block without items.
IN_TURN, TOGETHER = questions(""), questions("end_")


def write_study(folder, name="every", *, top=(), **for_each):
    """Two trials and a last screen. `for_each` are settings for each of the questions."""
    for ball in BALLS:
        circle = f'<circle cx="60" cy="40" r="36" fill="{ball}"/>'
        (folder / f"{ball}.svg").write_text(SVG.format(circle))
    flash = {"name": "flash", "type": "message", "text": "+", "duration_ms": 100}
    trials = {
        "name": "main",
        "items": [{"name": "Oslo"}, {"name": "Lima"}],
        "stimulus": "Think of **{name}**.",
        "questions": [flash, *(asked.settings | for_each for asked in IN_TURN)],
    }
    together = [asked.settings | for_each | {"same_screen": True} for asked in TOGETHER]
    study = {
        "title": "Every type",
        "questionnaire": [],
        "blocks": [trials, {"name": "end", "questions": together}],
        "text": {"consent": "Join us.", "instructions": "Answer."},
    }
    (folder / f"{name}.toml").write_text(tomli_w.dumps(study | dict(top)), encoding="utf-8")


_FIND = "document.evaluate(path, document, null, 9, null).singleNodeValue"
# Where a press would reach the element, or null while it is covered or moving.
_POINT = f"""([path, share]) => {{
  const element = {_FIND};
  const before = scrollY;
  element.scrollIntoView({{ block: "center" }});
  if (scrollY !== before) return null;
  const box = element.getBoundingClientRect();
  const point = [box.x + share * box.width, box.y + box.height / 2].map(Math.round);
  return element.contains(document.elementFromPoint(...point)) ? point : null;
}}"""
_KEY_TOWARDS = f"""([path]) => {{
  const [target, focused] = [{_FIND}, document.activeElement];
  if (target === focused) return null;
  if (target.type === "radio" && target.name === focused.name) return "ArrowDown";
  return focused.compareDocumentPosition(target) & 2 ? "Shift+Tab" : "Tab";
}}"""
_TEXTS = f"""([path]) => [...{_FIND}.querySelectorAll(".option")].map(
  (option) => option.querySelector("img")?.alt.split(" ")[1] ?? option.lastChild.textContent)"""
MOST_KEYS = 60


class Hands:
    """Answers by real events. Without `press`, it uses the keyboard alone."""

    def __init__(self, *, evaluate, type, press=None, key=None):
        self.evaluate, self.type, self.press, self.key = evaluate, type, press, key
        # The options' names in the order seen, for each showing of each shuffled question.
        self.orders = {}

    def wait_for(self, path):
        wait_until(lambda: self.evaluate(f"([path]) => Boolean({_FIND})", [path]), path)

    def reach(self, path, share=0.5):
        """Press on an element, or move the focus to it."""
        self.wait_for(path)
        if self.press:
            return self.press(*wait_until(lambda: self.evaluate(_POINT, [path, share]), path))
        for _ in range(MOST_KEYS):
            if not (key := self.evaluate(_KEY_TOWARDS, [path])):
                return None
            self.key(key)
        raise AssertionError(f"The keyboard does not reach {path}.")

    def use(self, path):
        self.reach(path)
        if not self.press:
            self.key("Space")

    def button(self, label):
        self.use(f"//button[.='{label}']")

    def begin(self):
        for label in ("I agree", "Continue", "Start"):
            self.button(label)

    def answer(self, asked):
        scope = asked.path
        self.wait_for(scope)
        if asked.settings.get("shuffle"):
            self.orders.setdefault(asked.name, []).append(
                " | ".join(self.evaluate(_TEXTS, [scope]))
            )

        def option(text):
            return f"{scope}//label[span[.='{text}'] or .//img[@alt='{text}']]"

        for text in asked.select:
            self.use(option(text) + ("" if self.press else "/input"))
        for text, typed in asked.fill.items():
            self.reach(f"{option(text)}/input")
            self.type(typed)
        if asked.slide and self.press:
            self.reach(f"{scope}//*[@class='track']", asked.slide)
        elif asked.typed:
            self.reach(f"{scope}//*[self::input or self::textarea]")
            self.type(asked.typed)

    def trial(self, before_submit=lambda: None):
        for asked in IN_TURN:
            self.answer(asked)
            before_submit()
            self.button("Submit")

    def last_screen(self, before_submit=lambda: None):
        for asked in TOGETHER:
            self.answer(asked)
        before_submit()
        self.button("Finish")

    def wait_for_debrief(self):
        self.wait_for("//*[@data-screen='debrief']")

    def check_export(self, rows, records):
        """Each row must hold what was answered, and the order in which it was shown."""
        assert (len(rows), len(records)) == (2, 1)
        for table, asked_there in ((rows, IN_TURN), (records, TOGETHER)):
            for asked in asked_there:
                for row in table:
                    assert {name: row[name] for name in asked.exported} == asked.exported
                    assert float(row[f"{asked.name}_rt_ms"]) > 0
                if asked.settings.get("shuffle"):
                    assert [row[f"{asked.name}_order"] for row in table] == self.orders[asked.name]
