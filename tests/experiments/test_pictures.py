"""Which pictures a study may show, and what it is told about the others."""

import pytest
from matplotlib.figure import Figure
from PIL import Image

from hunchlab.errors import StudyError
from hunchlab.experiments import pictures
from hunchlab.experiments.loading import load_study
from tests.support.picture_study import SVG, draw_urns, write_urns


def fault(folder, stimulus):
    path = write_urns(folder, stimulus=stimulus)
    with pytest.raises(StudyError) as raised:
        load_study(path)
    assert str(raised.value).startswith(f"{path}: blocks[1].stimulus ")
    return str(raised.value)


@pytest.mark.parametrize("suffix", ["png", "jpg", "gif", "webp"])
def test_a_picture_is_named_by_its_content(tmp_path, suffix):
    draw_urns(tmp_path / f"drawn.{suffix}", 0)
    (tmp_path / f"drawn.{suffix}").rename(tmp_path / "tips left.JPEG")
    study = load_study(write_urns(tmp_path, stimulus="![A beam](<tips left.JPEG>)"))
    assert study.pictures["tips left.JPEG"].file.endswith(f".{suffix}")
    assert "left" not in study.pictures["tips left.JPEG"].file


def test_the_version_follows_the_content_of_the_pictures_that_are_shown(tmp_path):
    before = load_study(path := write_urns(tmp_path)).version
    draw_urns(tmp_path / "urns/unused.png", 5)
    draw_urns(tmp_path / "urns/1.png", 1)
    assert load_study(path).version == before
    draw_urns(tmp_path / "urns/1.png", 9)
    assert load_study(path).version != before


@pytest.mark.parametrize(
    ("stimulus", "message"),
    [
        ("![Urns](urns/{name}.png)", "'urns/t0.png', which is not a file in"),
        ("![Urns](urns)", "is not a file in"),
        ("![]({picture})", "'urns/0.png' without alternative text. Say what it shows"),
        ("![Urns]()", "without a path"),
        ("![Urns](two urns.png)", "in angle brackets"),
        ("![Urns](https://example.org/urns.png)", "is an address"),
        ("![Urns](urns.csv)", "is not a whole PNG"),
    ],
)
def test_a_slip_is_named_with_its_fix(tmp_path, stimulus, message):
    assert message in fault(tmp_path, stimulus)


def test_no_file_outside_the_folder_is_read(tmp_path):
    draw_urns(outside := tmp_path / "private.png", 0)
    (folder := tmp_path / "studies").mkdir()
    (folder / "link.png").symlink_to(outside)
    for path in ("../private.png", outside, "link.png"):
        assert "lies outside" in fault(folder, f"![Urns]({path})")


def test_a_picture_that_was_cut_short_is_refused(tmp_path):
    draw_urns(file := tmp_path / "cut.png", 0)
    file.write_bytes(file.read_bytes()[:900])
    assert "is not a whole PNG" in fault(tmp_path, "![Urns](cut.png)")


@pytest.mark.parametrize(
    ("svg", "message"),
    [
        (SVG.format("<script>go()</script>"), "could run a script"),
        (SVG.format('<g onload="go()"/>'), "could run a script"),
        (SVG.format('<a href="java&#10;Script:go()"/>'), "could run a script"),
        ('<?xml-stylesheet href="a.xsl"?>' + SVG, "could run a script"),
        (SVG.format('<image href="photo.png"/>'), "needs another file, 'photo.png'"),
        (SVG.format("<g>"), "is not valid SVG"),
        ('<svg viewBox="0 0 9 9"/>', "no browser would draw"),
        ('<svg xmlns="http://www.w3.org/2000/svg"/>', "has no size"),
    ],
)
def test_an_svg_must_be_a_whole_drawing_and_nothing_more(tmp_path, svg, message):
    (tmp_path / "own.svg").write_text(svg)
    assert message in fault(tmp_path, "![Urns](own.svg)")


def test_what_drawing_programs_write_is_accepted(tmp_path):
    figure = Figure()
    figure.subplots().imshow([[0, 1]])
    figure.savefig(tmp_path / "plot.svg")
    (tmp_path / "drawn.svg").write_text(SVG.format('<defs><effect only_selected="false"/></defs>'))
    study = load_study(write_urns(tmp_path, stimulus="![A plot](plot.svg) ![A curve](drawn.svg)"))
    assert [study.pictures[name].width for name in ("plot.svg", "drawn.svg")] == [None, 120]


def test_the_limits(tmp_path, monkeypatch):
    (tmp_path / "heavy.png").write_bytes(bytes(5_000_001))
    assert "over 5,000,000 bytes" in fault(tmp_path, "![Urns](heavy.png)")
    Image.new("1", (5001, 5000)).save(tmp_path / "wide.png")
    assert "over 25,000,000 pixels" in fault(tmp_path, "![Urns](wide.png)")
    monkeypatch.setattr(pictures, "MAX_TOTAL_BYTES", 1000)
    assert "pictures to over 1,000 bytes" in fault(tmp_path, "![Urns]({picture})")
    monkeypatch.setattr(pictures, "MAX_PICTURES", 2)
    assert "to 4 pictures, and the most is 2" in fault(tmp_path, "![Urns]({picture})")
