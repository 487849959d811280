#!/usr/bin/env bash
# Installs, on Debian 12, every outside program that a test or a check uses. Steps already done are skipped.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=scripts/installing.sh
. ./installing.sh

install_system_packages gcc clang-15 clang-22 clang-format-22 llvm-22 python3-numpy \
  clang-tools-22 libomp-22-dev liboffload-22-dev mpich libmpich-dev openmpi-bin libopenmpi-dev
conda spirv-tools bin/spirv-val spirv-tools
command -v ptxas >/dev/null || conda cuda bin/ptxas cuda-nvcc
# A second opinion, for the random kernels on which PoCL errs, and a peer for the benchmark.
conda intel-rt etc/OpenCL/vendors intel-opencl-rt
# Its engine has memory64, which that of Node 20 lacks.
conda node-24 bin/node nodejs=24
./install-level-zero-beds.sh
