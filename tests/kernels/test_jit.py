"""What the kernels need of Numba's cache and threads. Each case takes a process of its own."""

import os
import shutil
import subprocess
import sys

from reviewrec.kernels import jit


def output(code, **environment):
    line = [sys.executable, "-B", "-c", code]
    run = subprocess.run(line, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()


def package(folder, **modules):
    (folder / "reviewrec" / "kernels").mkdir(parents=True, exist_ok=True)
    shutil.copy(jit.__file__, folder / "reviewrec" / "kernels")
    (folder / "reviewrec" / "__init__.py").touch()
    for name, code in modules.items():
        (folder / "reviewrec" / f"{name}.py").write_text(f"from reviewrec.kernels.jit import *\n{code}\n")
    return str(folder)


def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(tmp_path):
    outer = "from reviewrec.inner import inner\n@kernel\ndef outer(): return inner()"
    ask = "from reviewrec.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    for value, expected in ((1, "1 0"), (1, "1 1"), (2, "2 0")):
        path = package(tmp_path, outer=outer, inner=f"@kernel\ndef inner(): return {value}")
        assert output(ask, PYTHONPATH=path) == expected


def test_a_cached_kernel_runs_without_the_compilers_imports(tmp_path):
    body = "return np.exp(np.zeros(1)[0]) + 2 * (hash(key) == hash('b'))"
    path = package(tmp_path, three=f"import numpy as np\n@kernel\ndef three(key): {body}")
    ask = "import sys, reviewrec.three as own; print(own.three('b'), 'scipy.linalg' in sys.modules)"
    assert [output(ask, PYTHONPATH=path) for _ in range(2)] == ["3.0 True", "3.0 False"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    path = package(tmp_path, one="@kernel\ndef one(): return 1")
    blocked = tmp_path / "reviewrec" / "__pycache__"
    blocked.touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert output("from reviewrec.one import one; print(one())", PYTHONPATH=path, **nowhere) == "1"


def test_torch_keeps_the_threads_that_it_was_given():
    code = """
import torch, reviewrec as rr
torch.set_num_threads(1)
torch.get_num_threads()
rr.MF(penalty=1).fit(rr.synthetic_sample(50).reviews)
print(torch.get_num_threads())
"""
    assert output(code, NUMBA_NUM_THREADS="2") == "1"


def test_threads_may_share_a_model_under_numbas_plainest_scheduler():
    code = """
from concurrent.futures import ThreadPoolExecutor
import reviewrec as rr
reviews = rr.synthetic_sample(3000, words=20).reviews
model = rr.MF(penalty=1).fit(reviews)
print(len({table["prediction"].sum() for table in ThreadPoolExecutor(4).map(model.predict, [reviews] * 8)}))
"""
    assert output(code, NUMBA_THREADING_LAYER="workqueue") == "1"
