# From the top of the source, with docker or podman:
#
#   docker build -f samples/container/Dockerfile -t ddlb .
ARG BASE=nvidia/cuda:13.0.1-devel-ubuntu24.04
FROM ${BASE}
RUN --mount=type=bind,target=/source /source/samples/container/install.sh
WORKDIR /workspace
