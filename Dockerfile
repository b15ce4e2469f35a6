# docs/running.md says how to build and run this image.
FROM python:3.11-slim
# On Linux, PyPI's torch is a CUDA build of several gigabytes.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY pyproject.toml constraints.txt README.md /src/
COPY src /src/src
RUN pip install --no-cache-dir --index-url "$TORCH_INDEX" --requirement /src/constraints.txt
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src[database]
# The compiled kernels and the encoder are kept in the volume, beside the model.
RUN useradd --home-dir /data --create-home reviewrec
USER reviewrec
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["reviewrec"]
CMD ["serve", "model", "--host", "0.0.0.0"]
