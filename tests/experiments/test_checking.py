import pytest

from hunchlab.experiments.loading import built_in_studies


def planned(tmp_path, plan):
    path = tmp_path / "mine.toml"
    text = built_in_studies()["exp1"].read_text(encoding="utf-8")
    path.write_text(text.replace('baseline = "packed"', plan), encoding="utf-8")
    return path


def test_check_refuses_a_formula_that_analyze_would_refuse(cli, tmp_path):
    study = planned(tmp_path, 'formula = "judgment ~ condition + (1 | participant"')
    assert "brackets do not match" in cli("check", study, ok=False).output


@pytest.mark.parametrize("command", ["check", "freeze"])
@pytest.mark.parametrize(
    ("plan", "meant"),
    [
        ('formula = "Judgment ~ conditon + (1 | participant)"', "condition"),
        ('exclude.flags = ["impossible_times", "constant_judgements"]', "constant_judgments"),
    ],
)
def test_a_slip_in_the_plan_is_pointed_out_before_any_data(cli, tmp_path, command, plan, meant):
    out = ["--out", tmp_path / "plan.toml"] if command == "freeze" else []
    output = " ".join(cli(command, planned(tmp_path, plan), *out).output.split())
    assert output.count("Did you mean") == 1
    assert f"Did you mean {meant!r}?" in output
