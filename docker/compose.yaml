# A Dask scheduler with one worker per GPU; docs/scale.md shows how to use it.
# Whoever reaches a scheduler can run code on its workers, so its port is published on loopback only.
name: gpusos

x-image: &image
  image: gpusos:cuda
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: cuda
  init: true

x-worker: &worker
  <<: *image
  entrypoint: [dask, worker]
  command: ["tcp://scheduler:8786", --nthreads, "1", --memory-limit, "0", --no-dashboard]
  depends_on: [scheduler]
  restart: on-failure
  volumes: ["cache:/opt/gpusos/cache"]

services:
  scheduler:
    <<: *image
    entrypoint: [dask, scheduler]
    command: [--port, "8786", --no-dashboard]
    ports: ["127.0.0.1:8786:8786"]

  worker-0:
    <<: *worker
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["0"], capabilities: [gpu]}]

  worker-1:
    <<: *worker
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["1"], capabilities: [gpu]}]

  # Started only by `docker compose run`.
  gpusos:
    <<: *image
    profiles: [client]
    depends_on: [scheduler]
    volumes: ["${DATA:-.}:/data"]

volumes:
  cache:
