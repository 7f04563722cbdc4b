import json
import shlex

import pytest

from overlap_tools import harmless
from overlap_tools.results.load import load


@pytest.mark.parametrize("name, value, kept", [
    ("UCX_TLS", "^rc_x,tcp", True), ("UCX_NET_DEVICES", "mlx5_0:1", True),
    ("MPIR_CVAR_ASYNC_PROGRESS", "1", True), ("UCX_MM_SEG_SIZE", "64k", True),
    ("OMP_PLACES", "{0,1},{2,3}", True), ("OMPI_MCA_btl_tcp_if_include", "10.0.0.0/8", True),
    ("OMPI_MCA_mca_base_env_list", "A=hunter2", False), ("NCCL_api_token", "1234", False),
    ("UCX_SITE_SETTING", "hunter2", False), ("UCX_TLS", "tcp;A=hunter2", False),
    ("UCX_TLS", "tcp\n", False), ("PIN", "1234", False), ("UCX_TLS", "x" * 2000, False)])
def test_only_known_values_are_kept(name, value, kept):
    assert harmless.environment({name: value}) == {name: value if kept else None}


@pytest.mark.parametrize("line", [
    "mpirun -x A=@ -x UCX_TLS=tcp -x PATH -np 2", "mpirun -xA=@", "mpiexec -genv A @ -n 2",
    "jsrun -EA=@ -E B=@",
    "mpiexec -env a @ -genv A=@ -genv I_MPI_PIN_DOMAIN core ./app", "mpiexec -genv=A=@ -env=B=@",
    "srun --export=ALL,A=@,UCX_TLS=tcp,self,b=@", "srun --export A=@ --mpi=pmix",
    "mpirun --mca mca_base_env_list @ --mca btl tcp,self --prtemca x @", "flux run --env=A=@",
    "env A=@ OMP_NUM_THREADS=4 ./app --api-key @ --token=@ in.dat", "mpirun_rsh -np 2 a b A=@",
    "mpirun --map-by node:PE=2 overlap_rma --modes mine=./libmine.so --modes=a=./liba.so"])
@pytest.mark.parametrize("secret", ["hunter2", "two words==", "a,b"])
def test_command_lines_lose_their_secrets_and_nothing_else(line, secret):
    words = line.split()
    kept = harmless.command([word.replace("@", secret) for word in words])
    assert kept == [word.replace("@", harmless.WITHHELD) for word in words]
    assert harmless.command(kept) == kept


def test_an_address_loses_its_login():
    assert harmless.command(["--data=s3://me:hunter2@store/in", "s3://store/a@b"]) == [
        f"--data=s3://{harmless.WITHHELD}@store/in", "s3://store/a@b"]


def test_a_shell_command_inside_a_command():
    kept = harmless.command(["bash", "-lc", "cd run && A='hunter 2' mpiexec -genv B hunter3 ./app"])
    assert "hunter" not in shlex.join(kept) and "./app" in kept[2]
    assert harmless.command_text("mpirun  -np 2") == "mpirun  -np 2"


def test_an_older_files_secrets_are_not_loaded(tmp_path):
    (tmp_path / "results.csv").write_text("benchmark,operation,mode,total_us\nb,put,none,1\n")
    (tmp_path / "meta.json").write_text(json.dumps({
        "format_version": 1, "command": ["env", "A=hunter2", "overlap_rma"],
        "environment": {"OMPI_MCA_mca_base_env_list": "A=hunter2", "UCX_TLS": "tcp"}}))
    results = load(tmp_path)
    assert "hunter2" not in repr(results)
    assert results.setup["$OMPI_MCA_mca_base_env_list"] == [harmless.WITHHELD]
    assert results.setup["$UCX_TLS"] == ["tcp"]
