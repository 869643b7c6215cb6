"""Outside data sets: download them, check their hashes, and find them again."""

import hashlib
import logging
import shutil
import sys
from pathlib import Path

import yaml
from pydantic import BaseModel

from evallib.errors import InputError, unknown
from evallib.files import PathLike, bundled, cache_folder

WRONG_HASH = "the hash is wrong: the file is cut short, damaged or another version"


class Download(BaseModel):
    """One file of a data set, pinned by its SHA-256 or by its hash in the makers' repository.

    A file with no `url` is optional, and is taken only from a folder that the user gives.
    """

    url: str | None = None
    mirror: str | None = None
    sha256: str | None = None
    git_blob: str | None = None


class Dataset(BaseModel):
    """An entry of `data/datasets.yaml`."""

    about: str
    licence: str
    citation: str
    files: dict[str, Download]


def catalogue() -> dict[str, Dataset]:
    """Every data set that can be fetched, by name."""
    entries = yaml.safe_load(bundled("data/datasets.yaml").read_bytes())
    return {name: Dataset(**entry) for name, entry in entries.items()}


def locate(name: str) -> Path:
    """The folder of a data set that was fetched before."""
    if not is_here(name):
        raise InputError(f"The data set {name!r} is not here yet. Run `evallib fetch {name}`.")
    return _entry(name)[0]


def is_here(name: str) -> bool:
    """Whether a data set has been fetched."""
    folder, dataset = _entry(name)
    return all((folder / file).is_file() for file, each in dataset.files.items() if each.url)


def fetch(name: str, source: PathLike | None = None) -> Path:
    """Put a data set in the user's cache, and return its folder.

    `source` is a file or folder that already holds the data: it is checked and copied, and
    stays as it is. A file appears in the cache only when it is whole and has the right hash.
    """
    import pooch

    folder, dataset = _entry(name)
    print(f"{dataset.about}\nLicence: {dataset.licence}\nCite: {dataset.citation}", file=sys.stderr)
    pooch.get_logger().setLevel(logging.WARNING)
    for file, download in dataset.files.items():
        origins: list[str | Path] = [url for url in (download.url, download.mirror) if url]
        if source is not None:
            given = Path(source).expanduser()
            origins = [given / file if given.is_dir() else given]
        if not download.url and not (source and (given / file).is_file()):
            continue
        causes = []
        for origin in origins:
            try:
                _retrieve(origin, download, folder / file)
                break
            except (OSError, ValueError) as error:
                causes.append(f"  {origin}: {_cause(error)}")
        else:
            advice = f"With a copy from elsewhere, run `evallib fetch {name} --from PATH`."
            raise InputError("\n".join([f"Could not get {file}.", *causes, advice]))
    return folder


def _entry(name: str) -> tuple[Path, Dataset]:
    known = catalogue()
    if name.lower() not in known:
        raise unknown("data set", name, known)
    return cache_folder("datasets") / name.lower(), known[name.lower()]


def _retrieve(origin: str | Path, download: Download, target: Path) -> None:
    import pooch

    def get(url: str, draft: str, registry: object) -> None:
        if isinstance(origin, Path):
            shutil.copyfile(origin, draft)
        else:
            pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 20)(url, draft, registry)
        with Path(draft).open("rb") as file:
            if file.read(200).lstrip().lower().startswith((b"<!doctype html", b"<html")):
                raise InputError("this is a web page, not the data (a quota or sign-in page?)")
        if download.git_blob and download.git_blob != _git_hash(Path(draft).read_bytes()):
            raise InputError(WRONG_HASH)

    pooch.retrieve(str(origin), download.sha256, target.name, target.parent, downloader=get)


def _git_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _cause(error: Exception) -> str:
    if "does not match the known hash" in str(error):
        return WRONG_HASH
    if "IncompleteRead" in str(error):
        return "the download was cut short"
    return str(error)
