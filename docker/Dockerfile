# Build from the root of the repository:
#   docker build --file docker/Dockerfile --target cpu --tag gpusos:cpu .
#   docker build --file docker/Dockerfile --target cuda --tag gpusos:cuda .
# .ci/check-image replays this file without Docker, so all that it writes stays under /opt/gpusos.

FROM python:3.11.14-slim-bookworm AS base
ENV PATH=/opt/gpusos/venv/bin:$PATH \
    HOME=/opt/gpusos/cache \
    NUMBA_CACHE_DIR=/opt/gpusos/cache/numba \
    CUPY_CACHE_DIR=/opt/gpusos/cache/cupy
# Any user may write the caches, so that `docker run --user` works.
RUN install --directory --mode 1777 /opt/gpusos/cache && python3 -m venv /opt/gpusos/venv
COPY pyproject.toml README.md LICENSE docker/constraints.txt /opt/gpusos/source/
COPY gpusos /opt/gpusos/source/gpusos
COPY kernels /opt/gpusos/source/kernels
WORKDIR /data
ENTRYPOINT ["gpusos"]
CMD ["--help"]

FROM base AS cpu
RUN pip install --no-cache-dir --constraint /opt/gpusos/source/constraints.txt "/opt/gpusos/source[dask]"
USER 1000:1000

# The CUDA libraries come as wheels, and the NVIDIA Container Toolkit brings the driver.
FROM base AS cuda
RUN pip install --no-cache-dir --constraint /opt/gpusos/source/constraints.txt "/opt/gpusos/source[dask,cuda13]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000:1000
