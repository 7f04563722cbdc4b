import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from support.build import run

CHECKOUT = Path(__file__).parents[2]
# Covers each argument before -- with an empty folder, for this command alone.
HIDE = ('while [ "$1" != -- ]; do [ ! -d "$1" ] || mount -t tmpfs none "$1" || exit; shift; done; '
        'shift; exec "$@"')
MODULES = Path("/usr/share/modules/init/bash")
UNSHARE = ["unshare", "--map-root-user", "--mount"]
CAMPAIGN = '[[benchmark]]\nprogram = "overlap_rma"\nargs = "-i 6 -x 1 --compute 50,100"\n'


def files(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()}


@pytest.fixture
def alone(build, tmp_path):
    """Runs a shell script with the checkout and the build tree gone."""
    if run([*UNSHARE, "true"], status=None).returncode != 0:
        pytest.skip("hiding the checkout needs user namespaces")
    return lambda script, prefix: run(
        [*UNSHARE, "sh", "-c", HIDE, "sh", build.root, CHECKOUT, "--", "sh", "-ec",
         f'test ! -e "$CHECKOUT/CMakeLists.txt"; PATH=$PREFIX/bin:$PATH; {script}'],
        {"PREFIX": prefix, "CHECKOUT": CHECKOUT, "OVERLAP_PYTHON": sys.executable,
         "LD_LIBRARY_PATH": ""}, cwd=tmp_path, timeout=120)


def test_everything_is_installed(build, installed):
    programs = ("overlap overlap_rma overlap_passive overlap_pt2pt overlap_coll overlap_transfer "
                "overlap_pattern overlap_waits overlap_bind overlap_link progress_run").split()
    assert {path.name for path in installed.root.glob("bin/*")} == set(programs)
    assert files(installed.root) >= {
        "lib/libprogress.so", "lib/libprogress_preload.so", "lib/libndelay.so",
        "include/progress/progress.h", "include/progress/progress.hpp", "include/delay/delay.h",
        "include/progress/progress.f90", "include/delay/delay.f90",
        "share/overlap/examples/quick.toml",
        f"share/modulefiles/overlap/{installed.info['version']}"}
    assert files(installed.root / "lib/overlap") == files(build.root / "lib/overlap")


def test_a_moved_prefix_runs_with_the_checkout_gone(installed, alone, tmp_path):
    (tmp_path / "c.toml").write_text(CAMPAIGN)
    done = alone(f'''for program in "$PREFIX"/bin/*; do "$program" --version; done
        overlap sweep c.toml -o out
        overlap plot out -o figures --format md
        PROGRESS_REPORT=report.json {installed.info["mpiexec"]} -n 2 progress_run \\
            overlap_pt2pt --op latency -m 8 -i 6''', installed.root)
    assert done.stdout.count(installed.info["version"]) >= len(list(installed.root.glob("bin/*")))
    assert (tmp_path / "figures/summary.md").exists() and (tmp_path / "report.json").exists()


@pytest.mark.skipif(not MODULES.exists(), reason="needs environment-modules")
@pytest.mark.parametrize("linked", [False, True])
def test_the_modulefile(installed, tmp_path, linked):
    tree = installed.root / "share/modulefiles"
    if linked:
        (tmp_path / "overlap").mkdir()
        (tmp_path / "overlap/1").symlink_to(tree / "overlap" / installed.info["version"])
    done = run(["bash", "-ec", f""". {MODULES}; module use "$1"; module load overlap
        type -P progress_run; module unload overlap; ! type -P progress_run
        """, "bash", tmp_path if linked else tree])
    assert done.stdout == f"{installed.root}/bin/progress_run\n"


def pack(build, generator, folder):
    run(["cpack", "-G", generator, "-B", folder, "--config", build.root / "CPackConfig.cmake"],
        timeout=300)
    package, = folder.glob("overlap-*.*")
    return package


def check_unpacked(prefix, installed, alone):
    assert files(prefix) == files(installed.root)
    assert "overlap_rma,get_accumulate" in alone(
        f'{installed.info["mpiexec"]} -n 2 overlap_rma -i 1 -x 0 --compute 100 --format csv',
        prefix).stdout


def test_the_archive(build, installed, alone, tmp_path):
    with tarfile.open(pack(build, "TGZ", tmp_path)) as archive:
        archive.extractall(tmp_path / "unpacked")
    prefix, = (tmp_path / "unpacked").iterdir()
    check_unpacked(prefix, installed, alone)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_debian_package(build, installed, alone, tmp_path):
    if not build.info["mpiexec"].startswith(("/usr/bin", "/bin")):
        pytest.skip("this is not one of Debian's MPIs")
    package = pack(build, "DEB", tmp_path)
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert "libhwloc" in depends and ("mpich" in depends) != ("openmpi" in depends)
    run(["dpkg-deb", "--extract", package, tmp_path / "unpacked"])
    check_unpacked(tmp_path / "unpacked/usr", installed, alone)
