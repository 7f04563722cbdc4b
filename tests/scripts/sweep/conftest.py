import json

import pytest

from support.build import ENVIRONMENT

# It takes --fail, --hang and --linger, which act while the file `trouble` exists. Its times are
# made up: these tests are about launching and collecting.
BENCHMARK = r"""#!/bin/sh
size=8 fault=
while [ $# -gt 0 ]; do
  case $1 in
    -m) size=$2 ;;
    -o) out=$2 ;;
    --fail | --hang | --linger) [ -e trouble ] && fault=$1 ;;
  esac
  shift
done
echo "$out $MARK" >>launches
echo benchmark,operation,size_bytes,ranks,mode,total_us >"$out/results.csv"
echo "overlap_rma,get,$size,$RANKS,none,1.5" >>"$out/results.csv"
printf 'kind,time_us%s\ntotal,1.5%s\n' "${MARK:+,mark}" "${MARK:+,$size}" >"$out/samples.csv"
echo '{"format_version": 1, "completed": false}' >"$out/meta.json"
[ "$fault" = --fail ] && echo "wrong data" >&2 && exit 1
[ "$fault" = --hang ] && echo $$ >pid.new && mv pid.new pid && exec sleep 600
printf '{"format_version": 1, "completed": true, "link_rate": "%s", "versions": {"mpi": "%s"}}' \
  "$OVERLAP_LINK_RATE" "${MODULE:-Old MPI}" >"$out/meta.json"
[ "$fault" = --linger ] && exec sleep 600
exit 0
"""
LAUNCHER = '#!/bin/sh\nexport RANKS="$2"\nshift 2\nexec "$@"\n'


@pytest.fixture
def campaign(tmp_path, monkeypatch):
    """Writes a campaign for a build of stand-ins, in a new current folder."""
    monkeypatch.chdir(tmp_path)
    for name, value in ENVIRONMENT.items():  # The same set-up in this process and in its children.
        monkeypatch.setenv(name, value)
    prefix = tmp_path / "a prefix"
    (prefix / "share/overlap").mkdir(parents=True)
    (prefix / "bin").mkdir()
    for name, text in (("overlap_rma", BENCHMARK), ("overlap_link", ""), ("progress_run", ""),
                       ("overlap_pt2pt", BENCHMARK), ("overlap_pattern", BENCHMARK),
                       ("start", LAUNCHER)):
        (prefix / "bin" / name).write_text(text)
        (prefix / "bin" / name).chmod(0o755)
    (prefix / "share/overlap/build.json").write_text(json.dumps(
        {"version": "0", "mpi_family": "mpich", "mpiexec": str(prefix / "bin/start")}))

    def write(text):
        (tmp_path / "c.toml").write_text(text + '\n[builds.one]\nprefix = "a prefix"\n')
        return tmp_path / "c.toml"

    return write
