"""The marker scan, beside readelf -n over the same files."""
from pathlib import Path

import harness
from harness import Options, measure

CACHE = {"PROF_CACHE_DIR": "cache"}


def scanned_files() -> list[str]:
    lines = Path("cache/markers").read_text(errors="surrogateescape").splitlines()
    return [line.split("\t")[1] for line in lines if line.startswith("file\t")]


def run(options: Options) -> None:
    def rescan() -> float:
        return measure([options.prof, "sdt", "--scan"], env=CACHE).wall

    def full_scan() -> float:
        measure([options.prof, "sdt", "--purge"], env=CACHE)
        return rescan()

    def readelf() -> float:
        # readelf fails on the scripts among the files, and by default also reads debug files.
        script = "xargs -d '\\n' readelf -n --debug-dump=no-follow-links <files >/dev/null 2>&1"
        return measure(["sh", "-c", script + " || true"]).wall

    full_scan()
    files = scanned_files()
    Path("files").write_text("\n".join(files) + "\n", errors="surrogateescape")
    times = harness.alternate(
        max(options.rounds, 5), {"full scan": full_scan, "rescan": rescan, "readelf": readelf}
    )

    harness.heading(f"Scanning {len(files):,} files for markers")
    harness.row("", "wall time", "readelf / prof")
    harness.row("readelf -n", harness.spread(times["readelf"], harness.seconds))
    for name in ("full scan", "rescan"):
        ratios = harness.ratios(times["readelf"], times[name])
        harness.row(name, harness.spread(times[name], harness.seconds), harness.spread(ratios))
