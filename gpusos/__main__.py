"""`python -m gpusos` is the `gpusos` command."""

from gpusos.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
