"""Gives a new file the permissions of the one that it replaces: mode, group and access list."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

# Where Linux keeps what `setfacl` sets.
_ACCESS_LIST = "system.posix_acl_access"


def copy_access(old: Path, new: Path) -> None:
    """Makes `new` as open as `old`, or less so where this user may not set its group."""
    wanted = old.stat()
    mode = stat.S_IMODE(wanted.st_mode)
    has_same_group = _copy_owners(wanted, new)
    access_list = _access_list(old)
    if not (has_same_group and _set_access_list(new, access_list)):
        # The old group's rights would go to other people, so all get what everyone had.
        common = 0 if access_list else (mode >> 3) & mode & stat.S_IRWXO
        mode = (mode & stat.S_IRWXU) | (common << 3) | common
    if stat.S_IMODE(new.stat().st_mode) != mode:  # Some disks have one mode for all, and refuse.
        new.chmod(mode)


def copy_folder_access(old: Path, new: Path) -> None:
    """Calls `copy_access` for a folder and all that it holds.

    A file or folder that has no namesake in `old` follows the most private of its type there.
    """
    old_folders, old_files = _contents(old)
    new_folders, new_files = _contents(new)
    for old_names, new_names in ((old_files, new_files), (old_folders, new_folders)):
        most_private = _most_private(old / name for name in old_names)
        for name in new_names:
            model = old / name if name in old_names else most_private
            if model and not (new / name).is_symlink():
                copy_access(model, new / name)


def keep_as_private(other: Path, new: Path) -> None:
    """Makes all that the folder `new` holds as private as the most private thing in `other`."""
    for other_names, new_names in zip(_contents(other), _contents(new), strict=True):
        if most_private := _most_private(other / name for name in other_names):
            for name in new_names:
                copy_access(most_private, new / name)


def _contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """The relative names of the folders, with `.` last, and of the files."""
    paths = sorted(folder.rglob("*"), reverse=True)
    folders = [path.relative_to(folder) for path in paths if path.is_dir()]
    files = [path.relative_to(folder) for path in paths if path.is_file()]
    return [*folders, Path()], files


def _most_private(paths: Iterable[Path]) -> Path | None:
    def openness(path: Path) -> tuple[int, int]:
        mode = path.stat().st_mode
        return mode & stat.S_IRWXO, mode & stat.S_IRWXG

    return min(paths, key=openness, default=None)


def _copy_owners(wanted: os.stat_result, path: Path) -> bool:
    """Sets the group, and the user if this one may. Returns whether the group is the wanted one."""
    found = path.stat()
    if found.st_gid != wanted.st_gid:
        with contextlib.suppress(OSError):  # only its members may
            os.chown(path, -1, wanted.st_gid)
    if found.st_uid != wanted.st_uid:
        with contextlib.suppress(OSError):  # only root may
            os.chown(path, wanted.st_uid, -1)
    return path.stat().st_gid == wanted.st_gid


def _access_list(path: Path) -> bytes | None:
    if hasattr(os, "getxattr"):
        with contextlib.suppress(OSError):
            return os.getxattr(path, _ACCESS_LIST)
    return None


def _set_access_list(path: Path, access_list: bytes | None) -> bool:
    """`None` removes a list that the file inherited from its folder. Returns whether it worked."""
    try:
        if access_list:
            os.setxattr(path, _ACCESS_LIST, access_list)
        elif _access_list(path):
            os.removexattr(path, _ACCESS_LIST)
    except OSError:
        return False
    return True
