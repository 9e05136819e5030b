"""Where converted data and image features are kept between runs."""

import hashlib
import os
from pathlib import Path

import platformdirs


def cache_folder(kind: str, key: str) -> Path:
    root = Path(os.environ.get("BICAP_CACHE") or platformdirs.user_cache_dir("bicap-live"))
    folder = root / kind / hashlib.sha256(key.encode()).hexdigest()[:20]
    folder.mkdir(parents=True, exist_ok=True)
    return folder
