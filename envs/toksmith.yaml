# The jobs' environment for `snakemake --sdm conda`. A test keeps it in step with pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - backports.zstd>=1; python_version < '3.14'
      - gguf>=0.17
      - huggingface-hub>=2.9
      - humanfriendly>=10
      - isal>=1.7
      - jinja2>=3.1
      - llvmlite>=0.50
      - ml-dtypes>=0.5
      - msgspec>=0.19
      - numba>=0.68
      - numpy>=2
      - platformdirs>=4
      - protobuf>=5
      - pyarrow>=21
      - pydantic>=2.11
      - pyyaml>=6
      - safetensors>=0.5
      - sentencepiece>=0.2.3,<0.3
      - tabulate>=0.9
      - tokenizers>=0.23,<0.24
      - wcmatch>=10
      - xxhash>=3.5
