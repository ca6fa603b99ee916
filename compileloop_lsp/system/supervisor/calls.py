"""The system calls that change something outside a process, and what one of them is about to do."""

import os
import stat
import struct
from collections.abc import Iterator

OPENS_FOR_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CURRENT_FOLDER, _NO_FOLLOW, _EXCHANGE = -100, 0x100, 2

# Each call's number on x86-64 and on ARM64, what it does, and its arguments: a `d`escriptor of a folder or file, a
# `p`ath, a path whose last `l`ink is not followed, `f`lags, a `t`arget process, a `s`ignal, and `-` for any other.
CALLS: dict[str, tuple[int, int | None, str, str]] = {
    "open": (2, None, "open", "pf"),
    "openat": (257, 56, "open", "dpf"),
    "creat": (85, None, "overwrite", "p"),
    "truncate": (76, 45, "truncate", "p"),
    "unlink": (87, None, "delete", "l"),
    "rmdir": (84, None, "delete", "l"),
    "unlinkat": (263, 35, "delete", "dl"),
    "rename": (82, None, "rename", "ll"),
    "renameat": (264, 38, "rename", "dldl"),
    "renameat2": (316, 276, "rename", "dldlf"),
    "mkdir": (83, None, "create", "l"),
    "mkdirat": (258, 34, "create", "dl"),
    "mknod": (133, None, "create", "l"),
    "mknodat": (259, 33, "create", "dl"),
    "symlink": (88, None, "create", "-l"),
    "symlinkat": (266, 36, "create", "-dl"),
    "link": (86, None, "link", "pl"),
    "linkat": (265, 37, "link", "dpdl"),
    "chmod": (90, None, "relabel", "p"),
    "fchmod": (91, 52, "relabel", "d"),
    "fchmodat": (268, 53, "relabel", "dp"),
    "fchmodat2": (452, 452, "relabel", "dp-f"),
    "chown": (92, None, "relabel", "p"),
    "lchown": (94, None, "relabel", "l"),
    "fchown": (93, 55, "relabel", "d"),
    "fchownat": (260, 54, "relabel", "dp--f"),
    "utime": (132, None, "relabel", "p"),
    "utimes": (235, None, "relabel", "p"),
    "futimesat": (261, None, "relabel", "dp"),
    "utimensat": (280, 88, "relabel", "dp-f"),
    "setxattr": (188, 5, "relabel", "p"),
    "lsetxattr": (189, 6, "relabel", "l"),
    "fsetxattr": (190, 7, "relabel", "d"),
    "removexattr": (197, 14, "relabel", "p"),
    "lremovexattr": (198, 15, "relabel", "l"),
    "fremovexattr": (199, 16, "relabel", "d"),
    "setxattrat": (463, 463, "relabel", "dpf"),
    "removexattrat": (466, 466, "relabel", "dpf"),
    "bind": (49, 200, "serve", ""),
    "listen": (50, 201, "serve", ""),
    "connect": (42, 203, "connect", ""),
    "sendto": (44, 206, "connect", ""),
    "sendmsg": (46, 211, "connect", ""),
    "sendmmsg": (307, 269, "connect", ""),
    "kill": (62, 129, "signal", "ts"),
    "tkill": (200, 130, "signal", "ts"),
    "tgkill": (234, 131, "signal", "t-s"),
    "rt_sigqueueinfo": (129, 138, "signal", "ts"),
    "rt_tgsigqueueinfo": (297, 240, "signal", "t-s"),
    "pidfd_send_signal": (424, 424, "signal", "ds"),
}


class Call:
    """One that waits for our answer. Reading it raises OSError if its process has gone, or hides its memory."""

    def __init__(self, thread: int, name: str, arguments: list[int]) -> None:
        self.thread, self.name, self.arguments = thread, name, arguments
        self.purpose, self._roles = CALLS[name][2:]
        self._flags = arguments[self._roles.index("f")] if "f" in self._roles else 0

    def number(self, position: int) -> int:
        return int(struct.unpack("iI", struct.pack("Q", self.arguments[position]))[0])

    def descriptor(self, position: int) -> str:
        number = self.number(position)
        return f"/proc/{self.thread}/{'cwd' if number == _CURRENT_FOLDER else f'fd/{number}'}"

    def signalled(self) -> int:
        """The process as `kill` names it. 0 for the caller's own, and for a mere question whether it lives."""
        target = self.number(0)
        if not self.number(self._roles.index("s")):
            return 0
        if self._roles[0] == "t":
            return target
        if target < 0:  # stands for the caller
            return 0
        with open(f"/proc/{self.thread}/fdinfo/{target}") as facts:
            named = [line.split()[1] for line in facts if line.startswith("Pid:")]
        # A folder of /proc does as well. A process that has ended is -1.
        return max(int(named[0] if named else os.path.basename(os.readlink(self.descriptor(0)))), 0)

    def address(self) -> bytes:
        """The socket address that it names, if any."""
        if self.name in ("sendmsg", "sendmmsg"):
            pointer, size = struct.unpack("QI", self._read(self.arguments[1], 12))
        else:
            pointer, size = self.arguments[4:6] if self.name == "sendto" else self.arguments[1:3]
        return self._read(pointer, size & 0xFF) if pointer and self.name != "listen" else b""

    def file_effects(self) -> Iterator[tuple[str, str]]:
        """The names of `core.effects.Action`, with real paths. A call that is bound to fail has none."""
        *source, path = self._paths()
        exists = os.path.lexists(path)
        if self.purpose == "rename" and os.path.lexists(source[0]):
            yield "DELETE", source[0]
            yield "DELETE" if self._flags & _EXCHANGE else "REPLACE" if exists else "CREATE", path
        elif self.purpose == "link" and not exists:
            yield from (("LINK", source[0]), ("CREATE", path))
        elif not exists:
            creates = self.purpose in ("create", "overwrite") or (
                self.purpose == "open" and self._flags & os.O_CREAT
            )
            if creates and os.path.isdir(os.path.dirname(path)):
                yield "CREATE", path
        elif self.purpose in ("delete", "relabel"):
            yield self.purpose.upper(), path
        elif action := self._write_to(os.lstat(path).st_mode):
            yield action, path

    def resolved(self, name: str, folder: str = "", *, follow: bool = True) -> str:
        for own, place in (
            ("/proc/self/", ""),
            ("/dev/fd/", "fd/"),
            ("/dev/stdout", "fd/1"),
            ("/dev/stderr", "fd/2"),
        ):
            if name.startswith(own):  # which would mean us
                name = f"/proc/{self.thread}/{place}{name.removeprefix(own)}"
        path = os.path.join(folder or f"/proc/{self.thread}/cwd", name)
        parent, last = os.path.split(path.rstrip("/"))
        if follow or last in ("", ".", "..") or not name:
            return os.path.realpath(path)
        return os.path.join(os.path.realpath(parent), last)

    def _write_to(self, mode: int) -> str | None:
        if stat.S_ISCHR(mode) or stat.S_ISDIR(mode) or self.purpose not in ("open", "overwrite", "truncate"):
            return None
        if self.purpose != "open":
            return "REPLACE" if self.purpose == "overwrite" else "MODIFY"
        if self._flags & os.O_EXCL or not self._flags & OPENS_FOR_WRITING & ~os.O_CREAT:
            return None
        return "REPLACE" if self._flags & os.O_TRUNC else "APPEND" if self._flags & os.O_APPEND else "MODIFY"

    def _paths(self) -> list[str]:
        paths, folder = [], ""
        follows = self.purpose != "relabel" or not self._flags & _NO_FOLLOW
        for position, role in enumerate(self._roles):
            if role == "d":
                folder = self.descriptor(position)
            elif role in "pl":
                pointer = self.arguments[position]
                name = os.fsdecode(self._read(pointer, 4096).partition(b"\0")[0]) if pointer else ""
                paths.append(self.resolved(name, folder, follow=role == "p" and follows))
        return paths or [os.path.realpath(folder)]

    def _read(self, pointer: int, size: int) -> bytes:
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, pointer)
