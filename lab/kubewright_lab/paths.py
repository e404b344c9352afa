"""Where the lab keeps what it builds (CACHE) and what belongs to one running lab (STATE)."""

import os
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubewright/lab"
BIN = CACHE / "bin"
TEMPLATES = CACHE / "templates"
MIRROR = CACHE / "mirror"

STATE = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "kubewright/lab"
UPSTREAM = STATE / "upstream"  # Exists only in a lab that runs released programs. See upstream.py.
