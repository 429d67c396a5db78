"""Records conformance.npz on a GPU. Needs nvcc, CuPy and NumPy."""

import re
import subprocess
import tempfile
from pathlib import Path

import cupy
import numpy

here = Path(__file__).parent
source = here / "conformance.cu"
rows = {}
with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
    flags = ["-cubin", "-arch=native", "-fmad=false", "--expt-relaxed-constexpr", "-w"]
    subprocess.run(["nvcc", *flags, source, "-o", cubin.name], check=True)
    module = cupy.RawModule(path=cubin.name)
    for name in re.findall(r"__global__ void (\w+)", source.read_text()):
        out = cupy.zeros((512, 65), cupy.uint32)
        module.get_function(name)((1,), (64,), (out,))
        rows[name] = out.get()
numpy.savez_compressed(here / "conformance.npz", **rows)
