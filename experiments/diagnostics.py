"""Turn a study's validation errors into sentences that name the key and the fix."""

import json

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hunchlab.experiments.section import NAME_PATTERN, Problem

MAX_REPORTED = 10
FIXES = {
    "int_type": "Use a whole number, without quotes.",
    "float_type": "Use a number, without quotes.",
    "finite_number": "Use a finite number.",
    "string_type": "Use text in quotes.",
    "bool_type": "Use true or false, without quotes.",
    "list_type": "Use a list in square brackets.",
    "dict_type": "Use a table of keys and values.",
    "model_type": "Use a table of keys and values.",
    "literal_error": "Use {expected}.",
    "greater_than": "Use a number above {gt:,}.",
    "greater_than_equal": "Use {ge:,} or more.",
    "less_than_equal": "Use {le:,} or less.",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length:,}.",
    "string_too_short": "Write some text, or remove the key.",
    "string_too_long": "Use at most {max_length:,} characters.",
    "string_pattern_mismatch": "Use text that matches {pattern}.",
}


def explain(error: ValidationError, source: str) -> str:
    """One line for each fault in the study file `source`."""
    faults = error.errors()
    lines = [f"{source}: {_explain_fault(fault)}" for fault in faults[:MAX_REPORTED]]
    if len(faults) > MAX_REPORTED:
        lines.append(f"... and {len(faults) - MAX_REPORTED} more.")
    return "\n".join(lines)


def _explain_fault(fault: ErrorDetails) -> str:
    context = fault.get("ctx", {})
    key = "".join(
        f"[{part + 1}]" if isinstance(part, int) else f".{part}"
        for part in fault["loc"]
        if part != "[key]"
    )
    if isinstance(problem := context.get("error"), Problem):
        return f"{key}.{problem.key} {problem}".lstrip(".")
    if fault["type"] == "missing":
        return f"{key[1:]} is missing. Add it."
    found = json.dumps(fault["input"], default=str, ensure_ascii=False)
    if len(found) > 60:
        found = f"{found[:57]}..."
    fix = FIXES[fault["type"]].format(**context) if fault["type"] in FIXES else f"{fault['msg']}."
    if context.get("pattern") == NAME_PATTERN:
        fix = "Use only the letters A-Z and a-z, digits, - and _, and start with a letter or digit."
    return f"{key[1:]} is {found}. {fix}"
