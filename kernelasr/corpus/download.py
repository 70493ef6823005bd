"""Fetch pinned data into the user's cache. Nothing appears there until it has been checked."""

import hashlib
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from kernelasr.errors import InputError

TIMEOUT_SECONDS = 30
MAX_UNPACKED_BYTES = 2**32


@dataclass(frozen=True)
class PinnedArchive:
    """A zip file, pinned by what it holds, because hosts rebuild archives with other bytes."""

    name: str
    url: str
    patterns: tuple[str, ...]  # the files that are used, under the archive's top folder
    digest: str  # their `content_digest`


AN4 = PinnedArchive(
    name="an4",
    url="https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.zip",
    patterns=(
        "etc/an4.dic",
        "etc/an4.lm",
        "etc/an4_train.fileids",
        "etc/an4_train.transcription",
        "etc/an4_test.fileids",
        "etc/an4_test.transcription",
        "wav/an4_clstk/*/*.wav",
        "wav/an4test_clstk/*/*.wav",
    ),
    digest="77bde3ad7978a899f6dee0233b8500c09c704eee52548e546c1b226df87beae4",
)


def fetch_archive(archive: PinnedArchive, cache: str | Path | None = None) -> Path:
    """The unpacked folder, downloaded unless the cache holds a sound copy."""
    return _fetch(
        archive.url,
        archive.name,
        archive.digest,
        cache,
        prepare=_unpack,
        digest_of=lambda folder: content_digest(folder, archive.patterns),
    )


def fetch_file(url: str, sha256: str, cache: str | Path | None = None) -> Path:
    """One file, downloaded unless the cache holds a sound copy."""
    name = url.rpartition("/")[2]
    return _fetch(url, name, sha256.lower(), cache, prepare=lambda path: path, digest_of=_sha256)


def content_digest(folder: Path, patterns: Iterable[str]) -> str:
    """SHA-256 over the names and contents of the files that match."""
    paths = {path for pattern in patterns for path in folder.glob(pattern) if path.is_file()}
    lines = sorted(f"{path.relative_to(folder).as_posix()} {_sha256(path)}\n" for path in paths)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _fetch(
    url: str,
    name: str,
    digest: str,
    cache: str | Path | None,
    prepare: Callable[[Path], Path],
    digest_of: Callable[[Path], str],
) -> Path:
    import pooch

    def is_sound(path: Path) -> bool:
        return path.exists() and digest_of(path) == digest

    cache = Path(cache or pooch.os_cache("kernelasr"))
    target = cache / f"{digest[:12]}-{name}"
    try:
        if is_sound(target):
            return target
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache, prefix=".part") as scratch:
            download = Path(scratch, "download")
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, str(download), None)
            draft = prepare(download)
            if not is_sound(draft):
                raise InputError("its contents are not those that were pinned")
            if not is_sound(target):  # another process may have finished first
                shutil.rmtree(target, ignore_errors=True)
                draft.replace(target)
    except (OSError, InputError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot fetch {name} from {url}: {error}") from None
    return target


def _unpack(download: Path) -> Path:
    """Unpack beside the download. zipfile makes no links, and writes nowhere outside the folder."""
    folder = download.with_name("unpacked")
    folder.mkdir()
    with zipfile.ZipFile(download) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"it would unpack to more than {MAX_UNPACKED_BYTES:,} bytes")
        archive.extractall(folder)
    top = list(folder.iterdir())
    return top[0] if len(top) == 1 and top[0].is_dir() else folder


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
