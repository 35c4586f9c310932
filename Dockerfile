# One image for machines with and without a GPU. The host supplies only NVIDIA's driver.
FROM python:3.12-slim

# 13 needs driver 580 or later. Build with --build-arg CUDA=12 for older drivers, and for a V100.
ARG CUDA=13

WORKDIR /src
COPY pyproject.toml README.md ./
COPY fevs_gpu fevs_gpu
# The versions come from pyproject.toml.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir ".[cuda${CUDA}]"

# Open to all, so that `docker run --user` works with any id.
RUN useradd --create-home --uid 1000 fevs && mkdir --mode 1777 /cache /data
ENV CUPY_CACHE_DIR=/cache/cupy NUMBA_CACHE_DIR=/cache/numba MPLCONFIGDIR=/cache/matplotlib
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

USER 1000
WORKDIR /data
ENTRYPOINT ["fevs-gpu"]
CMD ["--help"]
