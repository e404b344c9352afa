# The machine controller's image. docs/machines.md says how to build it.
ARG PYTHON=docker.io/library/python:3.15-slim

FROM ${PYTHON} AS build
# For kubectl, which works with an API server of its own minor version, or of one on either side.
ARG KUBERNETES_VERSION
# What `kubewright mirror` has filled, where there is no way to the internet.
ARG MIRROR
COPY . /source
RUN python -m venv /opt/kubewright \
    && /opt/kubewright/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[controller]'
RUN /opt/kubewright/bin/python -m kubewright_controller.programs /programs \
    "${KUBERNETES_VERSION:?give it with --build-arg}" ${MIRROR:+"$MIRROR"}

FROM ${PYTHON}
COPY --from=build /opt/kubewright /opt/kubewright
COPY --from=build /programs/ /usr/local/bin/
# Pulumi asks who its user is, and this one has no entry in /etc/passwd.
ENV PATH=/opt/kubewright/bin:/usr/local/bin:/usr/bin:/bin HOME=/tmp USER=kubewright
USER 65532:65532
ENTRYPOINT ["python", "-m", "kubewright_controller"]
