"""The folder that holds the default store, the configuration and the logs."""

import os
from pathlib import Path


def home_folder() -> Path:
    if named := os.environ.get("LOREHOUSE_HOME"):
        return Path(named).expanduser()
    from platformdirs import user_data_path

    return user_data_path("lorehouse", appauthor=False)
