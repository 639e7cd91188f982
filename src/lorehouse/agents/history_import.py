"""Find the project for each conversation when a coding agent's history folder is imported."""

from dataclasses import dataclass, field
from pathlib import Path

from lorehouse.agents import files, repositories
from lorehouse.agents.addresses import StoreAddress
from lorehouse.agents.projects import Stores, is_enrolled
from lorehouse.client import Client
from lorehouse.importing.formats.transcripts import Origin


@dataclass
class ProjectFinder:
    stores: Stores
    db: str | None
    token: str | None
    dry_run: bool = False
    projects: set[str] = field(default_factory=set)
    _lost: dict[Origin, Client] = field(default_factory=dict)

    def memory_for(self, origin: Origin) -> Client | None:
        """None if its project has opted out, or on a dry run has no workspace yet."""
        if self.dry_run and not repositories.is_recorded(origin.folder):
            return None
        found = repositories.project_of_history(*origin)
        if files.is_opted_out(Path(found["root"])):
            return None
        address = StoreAddress(found["root"], self.db, self.token, found["key"])
        if self.dry_run:
            return self.stores.open(address) if is_enrolled(address) else None
        self.projects.add(found["key"])
        memory = self.stores.open(address)
        if found["lost"]:
            self._lost[origin] = memory
        return memory

    def without_repository(self) -> dict[str, str]:
        """Each folder that is gone and of no known repository, and the workspace that it got."""
        return {
            str(origin.folder): memory.whoami().name
            for origin, memory in self._lost.items()
            if repositories.project_of_history(*origin)["lost"]  # A later file may have shown it.
        }
