"""The types of task. A class and its line here are all that a type needs."""

from lorehouse.workflows.tasks.base import Task
from lorehouse.workflows.tasks.basic import BasicTask
from lorehouse.workflows.tasks.memory import MemoryTask
from lorehouse.workflows.tasks.parallel import ParallelTask
from lorehouse.workflows.tasks.router import RouterTask

TYPES: dict[str, type[Task]] = {
    "basic": BasicTask,
    "memory": MemoryTask,
    "parallel": ParallelTask,
    "router": RouterTask,
}


def type_of(task: dict[str, object]) -> str:
    return str(task.get("type") or "basic").lower()


def build(task: dict[str, object]) -> Task:
    """From the data of a task that was checked when it was loaded."""
    return TYPES[type_of(task)].model_validate(task)
