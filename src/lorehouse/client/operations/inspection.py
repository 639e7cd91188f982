"""What the inspector shows beyond the other reads."""

from lorehouse.client.methods import Method
from lorehouse.core import watching
from lorehouse.core.surroundings import read_surroundings


class InspectionOperations:
    surroundings = Method(read_surroundings)
    permissions = Method(watching.permissions)
    traffic = Method(watching.traffic)
    changes = Method(watching.changes)
