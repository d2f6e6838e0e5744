# Any glibc image with Python 3.11 or later, and its venv module, as `python3`.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
# pip gets an environment of its own, so that it stays out of the one that ships.
RUN python3 -m venv /pip && python3 -m venv --without-pip /opt/eventwatch
COPY requirements/runtime.txt .
RUN /pip/bin/pip --python /opt/eventwatch/bin/python install \
    --no-compile --only-binary :all: --require-hashes --requirement runtime.txt
COPY pyproject.toml README.md ./
COPY eventwatch eventwatch
# On a read-only root Python cannot cache bytecode, and would compile every module at every start.
RUN /pip/bin/pip --python /opt/eventwatch/bin/python install --no-compile --no-deps . \
    && python3 -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/eventwatch/lib

FROM ${BASE}
# The official Python images strip the standard library's bytecode too.
RUN python3 -m compileall -q -j 0 -x '/(tests?|idlelib|lib2to3|tkinter|turtledemo|site-packages)/' \
    "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY --from=build /opt/eventwatch /opt/eventwatch
ENV PATH=/opt/eventwatch/bin:/usr/local/bin:/usr/bin:/bin
# The uid has no passwd entry, and the Kubernetes client fails on import if it finds no home.
ENV HOME=/
# Numeric, so that the kubelet can verify runAsNonRoot. Any other uid works too, as OpenShift needs.
USER 65532:65532
ENTRYPOINT ["eventwatch"]
CMD ["run"]
