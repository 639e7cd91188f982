"""Make a client's method from an operation, with its signature, its docs and its types."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from functools import cached_property
from importlib import import_module
from types import SimpleNamespace
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

from lorehouse.core.operation import Operation

Params = ParamSpec("Params")
Result = TypeVar("Result")


class Blocking:
    """A client whose methods return their results."""


class Awaiting:
    """A client whose methods are awaited."""


class DottedName:
    """Stands for a package that is not imported yet, and notes what is asked of it."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, part: str) -> DottedName:
        return DottedName(f"{self.__name}.{part}")

    def __str__(self) -> str:
        return self.__name


class Method(Generic[Params, Result]):
    def __init__(self, operation: Operation[Params, Result]) -> None:
        """A type checker sees the operation itself. What comes is its `DottedName`."""
        self._module, _, self._name = str(operation).rpartition(".")

    @cached_property
    def operation(self) -> Operation[Params, Result]:
        found: Operation[Params, Result] = getattr(import_module(self._module), self._name)
        return found

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return self.operation.function.__doc__

    @cached_property
    def _shown(self) -> inspect.Signature:
        """For `help`: the types without their validators."""
        signature = self.operation.signature
        hints = {name: one.annotation for name, one in signature.parameters.items()}
        bare = get_type_hints(SimpleNamespace(__annotations__=hints))
        shown = [one.replace(annotation=bare[name]) for name, one in signature.parameters.items()]
        return signature.replace(parameters=shown)

    @cached_property
    def _annotations(self) -> dict[str, Any]:
        """Frameworks that make a tool of a function read these beside its signature."""
        hints = {name: one.annotation for name, one in self._shown.parameters.items()}
        return hints | {"return": self._shown.return_annotation}

    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[Params, Awaitable[Result]]: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[Params, Result]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Method[Params, Result]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self
        operation = self.operation

        def blocking(*args: Any, **kwargs: Any) -> Any:
            return client.run(operation, operation.bind(args, kwargs))

        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            return await client.run(operation, operation.bind(args, kwargs))

        method: Any = awaiting if isinstance(client, Awaiting) else blocking
        method.__name__ = method.__qualname__ = operation.name
        method.__doc__ = self.__doc__
        method.__signature__ = self._shown
        method.__annotations__ = self._annotations
        return method
