name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: rust:1.100-bookworm
      # The PoCL-Remote tests make a network namespace.
      options: --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  windows:
    runs-on: windows-latest
    timeout-minutes: 45
    env:
      CL_TEST_RUNTIME: intel
    steps:
      - uses: actions/checkout@v4
      - name: Install Intel's CPU runtime
        run: |
          python -m pip install --target target/intel intel-opencl-rt==2026.2.1 intel-cmplr-lib-rt==2026.2.1
          $libraries = "$PWD\target\intel\Library\bin"
          reg add HKLM\SOFTWARE\Khronos\OpenCL\Vendors /f /v "$libraries\intelocl64.dll" /t REG_DWORD /d 0
          Add-Content $env:GITHUB_PATH $libraries
          Add-Content $env:GITHUB_ENV "CL_LIBRARY_PATH=$libraries\OpenCL.dll"
      - run: rustup update stable
      - run: cargo xtask test

  macos:
    # Apple's OpenCL has a CPU device only on Intel processors, and the runners have no GPU for it.
    runs-on: macos-15-intel
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo xtask run devices
      - run: cargo xtask test
