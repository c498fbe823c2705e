"""`python -m gpusos` is the `gpusos` command."""

from gpusos.cli import program

if __name__ == "__main__":
    raise SystemExit(program())
