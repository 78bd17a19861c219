import pytest

import hunchlab
from harness.servers import make_workspace
from hunchlab.experiments.cost import pay_advice
from hunchlab.experiments.loading import study_templates


@pytest.fixture
def new(cli, tmp_path):
    make_workspace(tmp_path)
    return lambda *args, **options: cli("new", *args, "--workspace", tmp_path, **options).output


def test_without_a_name_it_lists_the_templates_and_makes_nothing(cli, tmp_path):
    listed = cli("new", "--workspace", tmp_path).output
    assert all(f"\n  {name} " in listed for name in study_templates())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("template", [name for name in study_templates() if "exp" not in name])
def test_each_template_stands_alone_under_its_new_name_and_pays_enough(new, tmp_path, template):
    new("mine", "--from", template)
    assert f"{template}/" not in (tmp_path / "studies" / "mine.toml").read_text(encoding="utf-8")
    study = hunchlab.load_study("mine", tmp_path)
    assert pay_advice(study) == []
    assert hunchlab.simulate(study, 6)["participant"].nunique() == 6


def test_it_replaces_nothing_and_names_the_fix_for_a_slip(new, tmp_path):
    assert "template urns" in new("urns.toml")
    before = (path := tmp_path / "studies" / "urns.toml").read_text(encoding="utf-8")
    assert "replaces nothing" in new("urns", "--from", "weather", ok=False)
    assert path.read_text(encoding="utf-8") == before
    assert "Did you mean 'weather'?" in new("rain", "--from", "wether", ok=False)
    assert "cannot name a study" in new("../my study", ok=False)
    assert "hunchlab new NAME --from urns" in new("--from", "urns", ok=False)


def test_the_urns_hold_bayes_posterior_for_their_draws(new, tmp_path):
    new("urns")
    for game in hunchlab.load_study("urns", tmp_path).blocks[0].items:
        red = blue = 1
        for draw in (game["draw1"], game["draw2"], game["draw3"]):
            red *= int(game["most" if draw == "red" else "rest"])
            blue *= int(game["rest" if draw == "red" else "most"])
        red, blue = red * int(game["percent"]), blue * (100 - int(game["percent"]))
        assert float(game["bayes"]) == pytest.approx(100 * red / (red + blue), abs=0.05)
