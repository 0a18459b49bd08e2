import hashlib


def snapshot(folder, skip=()):
    """Every path under `folder` with a hash of its bytes, apart from locks."""
    return {
        str(path.relative_to(folder)): path.is_file() and hashlib.md5(path.read_bytes()).hexdigest()
        for path in sorted(folder.rglob("*"))
        if path.suffix != ".lock" and path.name not in (".lock", *skip)
    }
