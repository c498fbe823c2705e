"""Every kernel compiles with NVIDIA's compiler, and fits the smallest card. Needs the `nvrtc` extra, but no GPU."""

import re

import pytest

from gpusos.backends.cuda.sources import FOLDER, PROGRAMS

RESIDENT_THREADS = {"sm_75": 1024, "sm_86": 1536, "sm_90": 2048}


@pytest.fixture(scope="module")
def compile_for():
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    headers = pytest.importorskip("cuda.pathfinder").find_nvidia_header_directory("cudart")

    def compile_for(program, architecture):
        options = [
            *program.options(RESIDENT_THREADS[architecture]),
            f"-arch={architecture}",
            f"-I{headers}",
            "-ftz=true",
            "--ptxas-options=-v",
        ]
        _, handle = nvrtc.nvrtcCreateProgram(program.source().encode(), program.file.encode(), 0, [], [])
        (status,) = nvrtc.nvrtcCompileProgram(handle, len(options), [option.encode() for option in options])
        log = bytearray(nvrtc.nvrtcGetProgramLogSize(handle)[1])
        nvrtc.nvrtcGetProgramLog(handle, log)
        nvrtc.nvrtcDestroyProgram(handle)
        assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
        return log.decode()

    return compile_for


@pytest.mark.nvrtc
@pytest.mark.parametrize("architecture", RESIDENT_THREADS)
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: "-".join(map(str, program)))
def test_kernels_compile_without_warnings_or_spills(compile_for, program, architecture):
    log = compile_for(program, architecture)
    assert "warning" not in log, log
    assert set(re.findall(r"entry function '(\w+)'", log)) == set(re.findall(r"KERNEL (\w+)\(", program.source()))
    assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}, log
    assert all(int(size) <= program.shared_bytes for size in re.findall(r"(\d+) bytes smem", log)), log


def test_every_source_file_is_a_program():
    assert {path.name for path in FOLDER.glob("*.cu")} == {program.file for program in PROGRAMS}
