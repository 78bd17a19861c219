"""A researcher's own model: read from its Python source, with its mistakes named by line."""

import copyreg
import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from importlib.metadata import EntryPoint
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from hunchlab.model.errors import ModelError
from hunchlab.model.interface import Model

MAX_FILE_BYTES = 1_000_000
SOURCE = "source"


class ModelFile(NamedTuple):
    """A file's text as it was read, so that a worker on any machine runs the same code."""

    path: Path
    text: str


def read_model_file(path: Path) -> ModelFile:
    if not path.is_file():
        raise ModelError(f"{path} does not exist. Give the Python file that defines the model.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ModelError(f"{path} is over {MAX_FILE_BYTES:,} bytes, the most for a model's file.")
    try:
        return ModelFile(path, decode_source(path.read_bytes()))
    except (SyntaxError, UnicodeDecodeError) as error:
        raise ModelError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


@cache
def class_in_file(file: ModelFile) -> type[Model]:
    """Run the file, and return the model that it defines."""
    # Under its own name, a file such as `random.py` would hide a library.
    module = ModuleType(f"hunchlab_model_{_digest(file.text)[:12]}")
    module.__file__ = str(file.path)
    sys.modules[module.__name__] = module
    with _blaming(str(file.path)):
        exec(compile(file.text, file.path, "exec", dont_inherit=True), vars(module))
    defined = {
        each
        for each in vars(module).values()
        if _is_model(each) and each.__module__ == module.__name__
    }
    last = [each for each in defined if not defined.intersection(each.__subclasses__())]
    if len(last) != 1:
        names = " and ".join(sorted(each.__name__ for each in last)) or "no model"
        raise ModelError(
            f"{file.path} defines {names}. It needs one subclass of hunchlab.model.interface.Model."
        )
    return _guarded(last[0], file, (class_in_file, file))


@cache
def installed_class(point: EntryPoint) -> type[Model]:
    try:
        kind = point.load()
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1].filename
        found = _describe(error, getattr(error, "filename", None) or place)
        raise ModelError(f"The installed model {point.name} cannot be loaded. {found}") from error
    if not _is_model(kind):
        raise ModelError(f"The entry point {point.value} is not a subclass of Model.")
    return _guarded(kind, read_model_file(Path(inspect.getfile(kind))), (installed_class, point))


def _is_model(value: Any) -> bool:
    return inspect.isclass(value) and issubclass(value, Model)


def _guarded(kind: type[Model], file: ModelFile, origin: tuple[Any, Any]) -> type[Model]:
    """A subclass that checks its results, hashes its source, and can be sent to a worker."""
    place = str(file.path)
    if missing := sorted(kind.__abstractmethods__):
        raise ModelError(f"{place}: {kind.__name__} lacks {' and '.join(missing)}. Define each.")

    def hashes(self: Model) -> dict[str, str]:
        return kind.hashes(self) | {SOURCE: _digest(file.text)}

    members: dict[str, Any] = {"__module__": kind.__module__}
    for name in [name for name in vars(Model) if not name.startswith(("_", "model_"))]:
        member = hashes if name == "hashes" else inspect.getattr_static(kind, name)
        if isinstance(member, property) and member.fget:
            members[name] = property(_guard(member.fget, name, place))
        elif inspect.isfunction(member):
            if name == "parameters":
                raise ModelError(f"{place}: parameters is a method. Put @property above it.")
            members[name] = _guard(member, name, place)
    with _blaming(place):
        guarded: Any = type(kind.__name__, (kind,), members)
        guarded.model_rebuild()
    copyreg.pickle(guarded, lambda model: (_rebuild, (*origin, model.__getstate__())))
    return guarded  # type: ignore[no-any-return]


def _rebuild(load: Callable[[Any], type[Model]], source: Any, state: dict[str, Any]) -> Model:
    model = load(source).model_construct()
    model.__setstate__(state)
    return model


def _guard(method: Callable[..., Any], name: str, place: str) -> Callable[..., Any]:
    @wraps(method)
    def guarded(model: Model, *args: Any, **options: Any) -> Any:
        with _blaming(place):
            result = method(model, *args, **options)
        if fault := _fault(model, name, result, [*args, *options.values()]):
            raise ModelError(f"{place}, line {method.__code__.co_firstlineno}: {name} {fault}")
        return result

    return guarded


def _fault(model: Model, name: str, result: Any, arguments: list[Any]) -> str | None:
    """What is wrong with a result, where that would otherwise show far from its cause."""
    if name == "parameters":
        strange = [each for each in result or [""] if each not in type(model).model_fields]
        return "must name one or more of the class's settings, and no other." if strange else None
    if name not in ("predict", "simulate", "log_likelihood"):
        return None
    if name == "log_likelihood" and result is None:
        return None
    shape = (len(arguments[0]),) if name == "predict" else np.shape(arguments[1])
    if name != "log_likelihood" and model.answers in ("allocation", "choice"):
        shape += (len(arguments[0][0].options),)
    if not isinstance(result, np.ndarray) or result.shape != shape:
        found = getattr(result, "shape", type(result).__name__)
        return f"returned {found}. Return a NumPy array of shape {shape}."
    if name != "log_likelihood" and not np.isfinite(result).all():
        return f"is not finite at {model}. Mend it, or narrow the parameters' bounds."
    return None


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(_describe(error, place)) from error


def _describe(error: Exception, place: str) -> str:
    """The error in a line, at the last line of that file which led to it."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == place]
    text = str(error).partition("\n")[0]
    if isinstance(error, SyntaxError) and error.filename == place:
        lines, text = [error.lineno], error.msg
    where = f"{place}, line {lines[-1]}" if lines else place
    return f"{where}: {type(error).__name__}: {text}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
