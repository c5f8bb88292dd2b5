# Untested: this file has never been built. See docs/ledger.md.
FROM python:3.11-slim-bookworm

# LightGBM trains with OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[onnx,postgres]' \
    && rm -rf /source

RUN useradd --uid 1000 --create-home fraudsieve \
    && install --directory --owner fraudsieve /data
USER 1000
WORKDIR /data
# The installed package is read-only to this user, so compiled kernels are cached here.
ENV NUMBA_CACHE_DIR=/tmp/numba

EXPOSE 8000
HEALTHCHECK --start-period=5m CMD ["python", "-c", \
    "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
ENTRYPOINT ["fraudsieve"]
CMD ["serve", "/model", "--host", "0.0.0.0", "--store", "/data/ledger"]
