"""The folder that holds the default store, the configuration and the logs."""

import os
from pathlib import Path

from lorehouse.paths import user_path


def home_folder() -> Path:
    if named := os.environ.get("LOREHOUSE_HOME"):
        return user_path(named)
    from platformdirs import user_data_path

    return user_data_path("lorehouse", appauthor=False)
