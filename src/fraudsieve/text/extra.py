"""Whether the libraries of the `text` extra are there, and what to say when they are not."""

from importlib.util import find_spec

from fraudsieve.schema.errors import InputError

GRAMMARS = ("kaldifst",)
SERVING = ("onnxruntime",)
TRAINING = (*GRAMMARS, *SERVING, "torch", "transformers", "onnxscript")


def installed(libraries: tuple[str, ...]) -> bool:
    return all(find_spec(library) for library in libraries)


def require(libraries: tuple[str, ...], job: str) -> None:
    if not installed(libraries):
        raise InputError(f'{job} needs the text extra: run pip install ".[text]".')
