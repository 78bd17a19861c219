"""A study with Markdown, a stimulus and pictures, which it draws itself."""

from PIL import Image, ImageDraw

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 120 80">{}</svg>'
STIMULUS = """![Two {vessel}s]({picture})

The red {vessel} is picked with a chance of **{chance}**."""
INSTRUCTIONS = """Each round has *two* questions.

## The urns

![A red ball](ball.svg) ![A blue ball](blue.svg)

| Urn | Red balls | Blue balls |
| --- | ---: | ---: |
| Red | 70 | 30 |
| Blue | 30 | 70 |

1. Judge the chance.
2. See a draw, and judge again.

Read [our policy](https://example.org/policy).
You earn {base_pay}."""
_STUDY = '''title = "Urns"
questionnaire = []

[[blocks]]
name = "updating"
order = "fixed"
items = "urns.csv"
stimulus = """
{stimulus}
"""

[[blocks.questions]]
name = "before"
type = "slider"
text = "How likely is it that the *red* {{vessel}} was picked?"

[[blocks.questions]]
name = "judgment"
type = "slider"
text = "A red ball is drawn. How likely is it now?"
deadline_ms = 20000

[text]
consent = "Join us."
instructions = """
{instructions}
"""
'''


def draw_urns(path, number):
    """A picture that differs for each number, in the format that its suffix names."""
    image = Image.new("RGB", (640, 400), "white")
    pen = ImageDraw.Draw(image)
    for left, colour in ((40, "firebrick"), (360, "royalblue")):
        pen.rounded_rectangle((left, 20, left + 240, 380), 60, outline=colour, width=8)
        pen.ellipse((left + 80, 40 + number, left + 160, 120 + number), fill=colour)
    path.parent.mkdir(exist_ok=True)
    image.save(path)


def write_urns(
    folder, *, name="urns", trials=2, pictures=2, stimulus=STIMULUS, instructions=INSTRUCTIONS
):
    """Write the study and its files into `folder`, and return the study's path."""
    for file, colour in (("ball", "firebrick"), ("blue", "royalblue")):
        ball = f'<circle cx="60" cy="40" r="36" style="fill: {colour}"/>'
        (folder / f"{file}.svg").write_text(SVG.format(ball))
    for number in range(pictures):
        draw_urns(folder / "urns" / f"{number}.png", number)
    rows = [f"t{n},urn,{n % 100}%,urns/{n % pictures}.png" for n in range(trials)]
    (folder / f"{name}.csv").write_text("\n".join(["name,vessel,chance,picture", *rows]))
    text = _STUDY.format(stimulus=stimulus, instructions=instructions)
    path = folder / f"{name}.toml"
    path.write_text(text.replace("urns.csv", f"{name}.csv"), encoding="utf-8")
    return path
