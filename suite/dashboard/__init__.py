"""The dashboard: a static site that needs neither a server nor a network."""

from collections.abc import Sequence
from pathlib import Path

from refbench.suite.comparing.changes import Comparison
from refbench.suite.dashboard import exports
from refbench.suite.dashboard.folder import SiteFolder
from refbench.suite.dashboard.history import publish_asv_pages, read_history
from refbench.suite.dashboard.rendering import pages
from refbench.suite.dashboard.site import Site
from refbench.suite.results import Run
from refbench.suite.usage import UsageError


def write_site(
    runs: Sequence[Run],
    out: Path,
    history: Path | None = None,
    asv_pages: bool = False,
    comparison: Comparison | None = None,
) -> Path:
    """Returns its first page. Without a `comparison`, each run is compared with the earlier one most like it."""
    from plotly.offline import get_plotlyjs

    if not comparison and (out / "comparison.jsonl").exists():
        raise UsageError(f"{out} holds a comparison, whose pages could not be made again. Choose another --out.")
    site = Site(runs, read_history(history) if history else [], asv_pages, comparison)
    files = dict(pages(site)) | exports.files(site) | {"plotly.min.js": get_plotlyjs()}
    folder = SiteFolder(out)
    folder.write(files, reserved=["asv"] * asv_pages)
    if asv_pages:
        publish_asv_pages(out / "asv")
    return out / "index.html"
