import pytest

from hunchlab.webapp import modules


@pytest.mark.parametrize(
    "statement",
    [
        'import Slider from "./slider.js";',
        'import * as slider from "./slider.js";',
        'import "./slider.js";',
        'import {\n  a,\n  b,\n} from "./slider.js";',
        'export { default } from "./slider.js";',
    ],
)
def test_a_new_response_type_may_import_in_any_form(monkeypatch, statement):
    rest = 'export const picture = "./dial.svg";\n'
    monkeypatch.setattr(modules, "source_of", lambda _: f"{statement}\n{rest}")
    renamed = statement.replace("./", "responses/")
    assert modules.renamed_imports("responses/dial.js") == f"{renamed}\n{rest}"
    assert modules.without_imports("responses/dial.js") == rest
