"""Which model a session has. ortdiag reads it after the program has ended."""

from __future__ import annotations

import os
import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Any

MOST_COPIED_BYTES = 4 << 30


def identify_model(session: Any) -> dict[str, Any]:
    if not session._model_path:
        content = session._model_bytes
        return {"path": None, "bytes": len(content), "stamp": zlib.crc32(content)}
    # Links are not resolved, since the weights lie beside the link in a Hugging Face cache.
    path = Path(os.fsdecode(session._model_path)).absolute()
    status = path.stat()
    return {"path": str(path), "bytes": status.st_size, "stamp": status.st_mtime_ns}


def keep_copy(session: Any, model: dict[str, Any], spool: Path) -> str | None:
    """Copies a model that may be gone when the program ends, and gives the copy's path."""
    if model["path"] and Path(tempfile.gettempdir()) not in Path(model["path"]).parents:
        return None
    # Processes share the copies.
    copy = spool / f"{model['bytes']}-{model['stamp']}.onnx"
    if copy.exists():
        return str(copy)
    used = sum(file.stat().st_size for file in spool.glob("*.onnx"))
    room = min(MOST_COPIED_BYTES - used, shutil.disk_usage(spool).free // 2)
    if model["bytes"] > room:
        return None

    draft = copy.with_suffix(f".{os.getpid()}")
    if model["path"]:
        shutil.copyfile(model["path"], draft)
    else:
        draft.write_bytes(session._model_bytes)
    draft.replace(copy)
    return str(copy)
