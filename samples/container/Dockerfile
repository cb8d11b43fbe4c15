# From the top of the source, with docker or podman:
#
#   docker build -f samples/container/Dockerfile -t ddlb .
#
# For Kubernetes, add --build-arg MPI=mpich.
ARG BASE=nvidia/cuda:13.0.1-devel-ubuntu24.04
FROM ${BASE}
ARG MPI=openmpi
RUN --mount=type=bind,target=/source /source/samples/container/install.sh
WORKDIR /workspace
