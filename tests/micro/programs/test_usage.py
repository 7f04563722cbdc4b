"""Bad flags, which are refused before MPI starts."""

import pytest

from support.build import run


@pytest.mark.parametrize("flags, cause", [
    ("-m 1024:8", "minimum is above the maximum"),
    ("-m abc", "-m: 'abc' is not a size"),
    ("-i 10x", "-i: '10x' is not a whole number"),
    ("-i 0", "-i: '0' is not a whole number from 1"),
    ("--op teleport", "'teleport' is unknown; choose from get_accumulate"),
    ("--window shared", "choose from create, allocate, dynamic"),
    ("--ops-per-target 0", "--ops-per-target: '0'"),
    ("--compute 0:100", "FIRST:LAST:STEP"),
    ("--compute 50,2ms", "percentages (50,100) or times in ns, us, ms or s (500us,2ms), not both"),
    ("--compute 5secs", "--compute: '5secs' is not a time"),
    ("--test-every 100", "--test-every: '100' is not a time of 1ns to 1000s; give a number and ns"),
    ("--test-every 0us", "--test-every: '0us' is too short; it takes a time of 1us or more"),
    ("--compute-kind disk", "choose from arithmetic, memory"),
    ("--compute-kind memory --compute-with gpu", "--compute-kind: memory runs on the CPU"),
    ("-i 99999999999999999999", "from 1 to 10000000"),
    ("-m 99999999999999999999", "-m: 99999999999999999999 is over the largest size, 1048576 GiB"),
    ("--modes fast", "choose from none, test, progress, offloaded"),
    ("--block 64", "--block: it needs --layout strided"),
    ("--format xml", "uti"),
    ("--frobnicate", "--frobnicate"),
    ("-m", "--message-size"),
])
def test_a_bad_flag_is_refused_without_a_launcher(build, flags, cause):
    result = run([build.program("overlap_rma"), *flags.split()], status=2)
    message, = result.stderr.splitlines()
    assert message.startswith("overlap_rma:") and cause in message
    assert result.stdout == ""
