"""`gpusos info`: what is installed and which device is in use, in a form to paste into a bug report."""

import platform
from argparse import Namespace
from importlib.metadata import version

import psutil

from gpusos import __version__
from gpusos.backends import devices
from gpusos.cli.messages import note

_LIBRARIES = ("NumPy", "SciPy", "Numba", "PyArrow")


def run_info(args: Namespace) -> None:
    facts = {
        "gpusos": __version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: version(name) for name in _LIBRARIES},
        "Memory": f"{psutil.virtual_memory().total / 1e9:.1f} GB",
        **devices.describe(),
    }
    width = max(map(len, facts))
    for label, fact in facts.items():
        print(f"{label:{width}}  {fact}")
    if args.check and (fault := _check_gpus()):
        note(f"error: {fault}")
        raise SystemExit(1)


def _check_gpus() -> str | None:
    """Prints each GPU's comparison with the CPU, and returns what is wrong, if anything."""
    from gpusos.evaluation.device_check import check

    try:
        gpus = devices.find_gpus()
    except devices.NoGpuError as reason:
        return f"there is no GPU to check: {reason}"
    failed = []
    for gpu in gpus:
        device = f"cuda:{gpu.index}"
        print(f"\n{device} ({gpu.name}) beside the CPU", flush=True)
        try:
            devices.open_backend(device, None)
        except devices.NoGpuError as reason:
            print(f"  FAILED: {reason}")
            failed.append(device)
            continue
        for outcome in check(device):
            print(f"  {outcome}", flush=True)
            if outcome.fault:
                failed.append(device)
    if failed:
        cards = ", ".join(dict.fromkeys(failed))
        return f"{cards} failed the check. Use --device cpu for now, and put all of this output in a bug report"
    print("\nEvery answer agrees with the CPU's.")
    return None
