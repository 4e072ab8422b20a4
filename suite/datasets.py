"""Real data. The small sets come with scikit-learn; larger ones come from REFBENCH_DATA, or are downloaded once."""

import csv
import gzip
import hashlib
import io
import os
import tarfile
import zlib
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from refbench.reference.arrays import Array
from refbench.suite import caches

_MNIST_ADDRESS = "https://ossci-datasets.s3.amazonaws.com/mnist/"
_MNIST_FILES = {
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
_FASHION_ADDRESS = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
_FASHION_PACKAGE = Path("/usr/share/datasets/fashion-mnist")
_FASHION_CONTENTS = (
    "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
)
_GERON_ADDRESS = "https://raw.githubusercontent.com/ageron/data/2ea73147454d2ff8c8a933913be4606f05b352ca/"
_GERON_FILES = {
    "housing": "354f441b3af4eb54e07818501dafc9b0865162d85a24769d754238acedc82ae1",
    "ridership": "0ff99f3dddd886ddea161b68f25f90b56b0468f5c91949b75376fb494516c794",
}


class MissingData(Exception):
    """A data set is absent or damaged. The message says how to get it."""


@dataclass(frozen=True)
class Split:
    x: Array
    y: Array
    test_x: Array
    test_y: Array

    @property
    def flat(self) -> "Split":
        """Each example as one row."""
        return replace(self, x=self.x.reshape(len(self.x), -1), test_x=self.test_x.reshape(len(self.test_x), -1))

    @property
    def standardized(self) -> "Split":
        mean, deviation = self.x.mean(0), self.x.std(0)
        return replace(self, x=(self.x - mean) / deviation, test_x=(self.test_x - mean) / deviation)


@cache
def digits() -> Split:
    """1,797 handwritten digits as (8, 8, 1) images in [0, 1]."""
    from sklearn.datasets import load_digits

    data = load_digits()
    return _hold_out(data.images[..., None] / 16, data.target)


@cache
def diabetes() -> Split:
    """442 patients: ten measurements in their own units, and the progress of the disease a year later."""
    from sklearn.datasets import load_diabetes

    return _hold_out(*load_diabetes(return_X_y=True, scaled=False))


@cache
def breast_cancer() -> Split:
    """569 tumours: 30 measurements in their own units, and whether each was benign."""
    from sklearn.datasets import load_breast_cancer

    return _hold_out(*load_breast_cancer(return_X_y=True))


@cache
def wine() -> Split:
    """178 wines: 13 measurements in their own units, and which of three growers made each."""
    from sklearn.datasets import load_wine

    return _hold_out(*load_wine(return_X_y=True))


@cache
def photo() -> Array:
    """A temple among trees, as (427, 640, 3) in [0, 1]."""
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg") / 255


def housing() -> dict[str, Array]:
    """20,640 Californian districts of 1990, by column. Missing numbers are NaN."""
    rows = _csv("housing")
    return {
        name: np.array([row[name] if name == "ocean_proximity" else float(row[name] or "nan") for row in rows])
        for name in rows[0]
    }


@cache
def ridership() -> dict[str, Array]:
    """Chicago's daily boardings from 2001, in order and without repeated days: `date`, `day_type`, `bus` and `rail`."""
    days = {f"{row['service_date'][6:]}-{row['service_date'][:5].replace('/', '-')}": row for row in _csv("ridership")}
    rows = [days[day] for day in sorted(days)]
    return {
        "date": np.array(sorted(days), "datetime64[D]"),
        "day_type": np.array([row["day_type"] for row in rows]),
        "bus": np.array([float(row["bus"]) for row in rows]),
        "rail": np.array([float(row["rail_boardings"]) for row in rows]),
    }


@cache
def mnist() -> Split:
    """70,000 handwritten digits as (28, 28, 1) images in [0, 1]."""
    return _from_idx(*(gzip.decompress(fetch("mnist", *file, _MNIST_ADDRESS)) for file in _MNIST_FILES.items()))


@cache
def fashion_mnist() -> Split:
    """70,000 pieces of clothing in MNIST's form. Debian's package recompressed them, so the contents are checked."""
    contents = []
    for name, checksum in zip(_MNIST_FILES, _FASHION_CONTENTS, strict=True):
        packaged = _FASHION_PACKAGE / name
        fetched = partial(fetch, "fashion-mnist", name, None, _FASHION_ADDRESS)
        content = _unpacked(packaged.read_bytes() if packaged.is_file() else fetched(), checksum)
        if not (content := content or _unpacked(fetched(afresh=True), checksum)):
            raise MissingData(f"fashion-mnist/{name} has the wrong contents. Replace it with {_FASHION_ADDRESS}{name}.")
        contents.append(content)
    return _from_idx(*contents)


def _unpacked(file: bytes, sha256: str) -> bytes | None:
    try:
        content = gzip.decompress(file)
    except (OSError, EOFError, zlib.error):
        return None
    return content if hashlib.sha256(content).hexdigest() == sha256 else None


def _from_idx(*files: bytes) -> Split:
    x, y, test_x, test_y = (np.frombuffer(file, np.uint8) for file in files)
    # IDX headers are 16 bytes for images and 8 for labels.
    images, test_images = (pixels[16:].reshape(-1, 28, 28, 1) / np.float32(255) for pixels in (x, test_x))
    return Split(images, y[8:].astype(np.int64), test_images, test_y[8:].astype(np.int64))


def fetch(folder: str, name: str, sha256: str | None, address: str, afresh: bool = False) -> bytes:
    """A file's checked contents. If REFBENCH_DATA is set, it is the only place looked in, and nothing is downloaded."""
    if root := os.environ.get("REFBENCH_DATA"):
        path = Path(root, folder, name).expanduser()
        if not path.is_file():
            raise MissingData(f"{path} is missing. Save {address}{name} there, or unset REFBENCH_DATA to download it.")
        content = path.read_bytes()
        if sha256 and hashlib.sha256(content).hexdigest() != sha256:
            raise MissingData(f"{path} has the wrong checksum. Replace it with {address}{name}.")
        return content

    import pooch

    try:
        if afresh:
            (caches.folder() / folder / name).unlink(missing_ok=True)
        return Path(
            pooch.retrieve(address + name, sha256 and f"sha256:{sha256}", name, caches.folder() / folder)
        ).read_bytes()
    except (OSError, ValueError) as error:
        raise MissingData(
            f"Could not download {address}{name} ({type(error).__name__}). "
            f"Save it as {folder}/{name} in a folder of your choice, and set REFBENCH_DATA to that folder."
        ) from error


def _csv(name: str) -> list[dict[str, str]]:
    """The table in one of Géron's archives."""
    with tarfile.open(fileobj=io.BytesIO(fetch(name, f"{name}.tgz", _GERON_FILES[name], _GERON_ADDRESS))) as archive:
        table = archive.extractfile(next(member for member in archive if member.name.endswith(".csv")))
        assert table
        return list(csv.DictReader(io.TextIOWrapper(table, "utf-8")))


def _hold_out(x: Array, y: Array) -> Split:
    """Every fifth row is for testing."""
    test = np.arange(len(x)) % 5 == 0
    return Split(x[~test], y[~test], x[test], y[test])
